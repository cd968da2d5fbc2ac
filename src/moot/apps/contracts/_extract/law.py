"""The law that governs a contract."""

import re
from collections.abc import Iterable, Iterator

from moot.apps.contracts._extract.sentences import lowered, sentence_at
from moot.apps.contracts._facts import Candidate, Clause, place

_US_STATES = """Alabama, Alaska, Arizona, Arkansas, California, Colorado, Connecticut, Delaware,
District of Columbia, Florida, Georgia, Hawaii, Idaho, Illinois, Indiana, Iowa, Kansas, Kentucky,
Louisiana, Maine, Maryland, Massachusetts, Michigan, Minnesota, Mississippi, Missouri, Montana,
Nebraska, Nevada, New Hampshire, New Jersey, New Mexico, New York, North Carolina, North Dakota,
Ohio, Oklahoma, Oregon, Pennsylvania, Puerto Rico, Rhode Island, South Carolina, South Dakota,
Tennessee, Texas, Utah, Vermont, Virginia, Washington, West Virginia, Wisconsin, Wyoming"""
US_STATES = tuple(re.split(r",\s", _US_STATES))
_PLACES = """Alberta, Saskatchewan, New Brunswick, South Australia, Tasmania, Macau, Jersey,
Guernsey, Isle of Man, Cyprus, Malta, Portugal, Poland, Greece, Turkey, Czech Republic, Hungary,
Thailand, Vietnam, Indonesia, Philippines, Pakistan, Sri Lanka, Nigeria, Kenya, Egypt,
United Arab Emirates, Saudi Arabia, Argentina, Chile, Colombia, Peru, Bahamas, Mauritius,
British Columbia, Manitoba, Nova Scotia, Ontario, Quebec, New South Wales, Queensland, Victoria,
Western Australia, England and Wales, England, Wales, Scotland, Northern Ireland, Ireland,
United Kingdom, Hong Kong, People's Republic of China, Singapore, Taiwan, Japan, India, Israel,
Germany, France, Italy, Spain, Switzerland, Netherlands, Belgium, Sweden, Denmark, Norway,
Finland, Austria, Canada, Australia, South Africa, New Zealand, Korea, Malaysia, Mexico, Brazil,
Luxembourg, Russia, Cayman Islands, British Virgin Islands, Bermuda, United States"""
_OTHER_NAMES = {
    "english": "England",
    "england & wales": "England and Wales",
    "prc": "People's Republic of China",
    "p.r.c": "People's Republic of China",
    "china": "People's Republic of China",
    "chinese": "People's Republic of China",
    "republic of china": "Taiwan",
    "german": "Germany",
    "french": "France",
    "italian": "Italy",
    "spanish": "Spain",
    "swiss": "Switzerland",
    "dutch": "Netherlands",
    "belgian": "Belgium",
    "swedish": "Sweden",
    "danish": "Denmark",
    "norwegian": "Norway",
    "irish": "Ireland",
    "scots": "Scotland",
    "japanese": "Japan",
    "israeli": "Israel",
    "indian": "India",
    "scottish": "Scotland",
    "austrian": "Austria",
    "finnish": "Finland",
    "korean": "Korea",
    "mexican": "Mexico",
    "brazilian": "Brazil",
    "malaysian": "Malaysia",
    "australian": "Australia",
    "canadian": "Canada",
    "singaporean": "Singapore",
    "taiwanese": "Taiwan",
    "polish": "Poland",
    "portuguese": "Portugal",
    "russian": "Russia",
    "south african": "South Africa",
    "kazakhstan": "Republic of Kazakhstan",
    "peoples republic of china": "People's Republic of China",
    "québec": "Quebec",
    "washington, d.c": "District of Columbia",
    "washington d.c": "District of Columbia",
    "washington, dc": "District of Columbia",
}
PLACES = {name.lower(): name for name in (*US_STATES, *re.split(r",\s", _PLACES))} | _OTHER_NAMES
_KNOWN = "|".join(re.escape(name) for name in sorted(PLACES, key=len, reverse=True))
_LAW = re.compile(r"l(?:aws?|egislation)\b")
_OF = re.compile(
    r"(?: and \w+| \([^)]{0,120}\)|, \w+(?:,? and \w+)?|, [^,.]{0,70},)?,? "
    r"(?:(?:that|which|as) (?:is|are) )?(?:(?:from time to time|for the time being|then|now"
    r"|currently|presently) )?"
    r"(?:(?:the )?(?:state|commonwealth) of|(?:of|in) and (?:of|in|for)|of"
    r"|(?:in (?:force|effect)|applicable|applying|prevailing|existing|obtaining|effective)"
    r"(?: from time to time)? (?:in|within|of)|in|applicable to [^.]{0,100}? (?:in|within))"
    r"(?: the)?,? (?:(?<=, )the )?"
    r"(?:(?:state|commonwealth|province|kingdom|(?:federal )?republic(?! of china)|territory"
    r"|country"
    r"|grand duchy|emirate|canton) (?:of )?(?:the )?)?\[?"
)
_PLACE = re.compile(rf"(?:{_KNOWN})\b")
_LABEL_ENDS = re.compile(
    rf"(?::| \|)[ \n](?:(?:the )?(?:state|commonwealth|province) of )?({_KNOWN})"
    r"(?: sar)?(?:\.|\n|$|, u)"
)
_PLACE_BEFORE = re.compile(rf"\b({_KNOWN})(?: (?:state|substantive|internal|domestic|sar))* $")
_A_STATE = re.compile(rf"(?:state|commonwealth|province) of ({_KNOWN})\b")
_OF_THAT_PLACE = re.compile(
    r" (?:thereof|(?:of|in force in) (?:that|such|said) (?:state|province))"
)
_PROPER_NAME = re.compile(
    r"(?!State|Agreement|Section|Territory|Plaintiff|Defendant|Part(?:y|ies)|Licens|Company"
    r"|Customer|Buyer|Seller|Supplier|Lender|Borrower|Jury|Law|Conflict|Descent|Contract|Agency)"
    r"[A-Z][a-zà-ÿ]++(?: (?:of (?:the )?)?[A-Z][a-zà-ÿ]+){0,4}+(?!['’]s)"
)
_GOVERNS = re.compile(
    r"govern(?!ment|ing (?:bod|board|auth|doc))|constru(?:ed?|ction)\b|interpret|proper law"
)
_APPLIES = re.compile(
    r"subject to|appl(?:y|ies|icable|ication)|resolved|enforced|determined|decided|controll?|accord"
)
# "The gaming laws of Missouri" are laws to obey, and no choice of law.
_A_FIELD = re.compile(
    r"\b(?:gaming|securities|sky|tax|export|import|control|privacy|protection|insurance|banking"
    r"|usury|bankruptcy|insolvency|franchise|employment|labou?r|environmental|corporation|lien"
    r"|copyright|patent|trademark|property|antitrust|competition|compensation|corruption|bribery"
    r"|licensing|arbitration|procedural|community|holidays?)\b(?: \w+)? $"
)
_COMPLYING = re.compile(
    r"\b(?:compl(?:y|ies|iance)|violat\w+|licen[sc]ed|qualified|prohibited|authori[sz]ed)\b"
    r"(?:(?!govern|constru)[^.;]){0,80}$"
)
# A law for one matter, beside the law for the contract as a whole.
_FOR_ONE_MATTER = re.compile(
    r"perfection|foreclos|\bliens?\b|real (?:property|estate)|arbitra(?:tion|l|bility)|patent"
    r"|usury|corporate (?:law|matter|govern)|internal affairs|interest rate|intellectual property"
)
_OURS = re.compile(
    r"agreement|contract|amendment|hereof|hereunder|terms|dispute|this (?:letter|deed|lease|note)"
    r"|loan documents"
)
_SIMPLY_APPLIES = re.compile(
    r"(?:the laws? of [\w' ]{3,50}|[\w ]{3,25} law) (?:(?:shall|will) apply|appl(?:y|ies))"
    r"(?: exclusively)?(?:\.|, (?:exclu|with)[^.]*\.)"
)
_THIS = re.compile(r"\bthis\b|\bhere(?:of|to|under|in)\b|\bthese\b")
_OF_ANOTHER_PAPER = re.compile(
    r"\bthe (?:prior|previous|former|original|escrow|pledge|security|guarantee|underlying|head)"
    r" (?:agreement|contract|lease) (?:is|was|shall be|will be) governed"
)
_NAMED_LAW = re.compile(r"\blaws? of ")
_FEDERAL = ("United States", "Canada", "Australia")
_EXCEPTION = re.compile(r"\b(?:except|provided|save|but|however|notwithstanding)\b")
_FORMED = re.compile(
    r"\b(?:organi[sz]ed|incorporated|existing|formed|standing|registered|established"
    r"|chartered)\b[^.]{0,50}$"
)
_NOT_OURS = re.compile(
    r"\bnot (?:be )?(?:governed|subject)(?:(?!\bbut\b|governed)[^.;,]){0,40}$"
    r"|\barbitration (?:agreement|clause) (?:is|shall be|will be) governed[^.;]{0,40}$"
)
_CHINESE = re.compile(
    r"(?<!不)(?:适用|受|依[照据]|按照|准据法[为是：]|(?P<loose>[依以]))"
    r"(?P<place>中华人民共和国(?:[香澳]\w特别行政区)?|中华民国|台湾"
    r"|中国(?:大陆)?|[香澳]\w(?:特别行政区)?|新加坡|英国|英格兰|美国\w{2,6}?州|[德法韩]国|日本国?"
    r"|瑞士)"
    r"(?:[（(][^）)]{0,60}[）)])?的?(?:现行|有效|相关|有关)*的?法[律令例]"
    r"(?!(?:合法|正式)?(?:注册|登记|[成设]立|组建))"
)
# 依 and 以 also bring in the law that a licence or an excuse comes under.
_CHOSEN = re.compile(r"[^，。；]{0,12}(?:为准|解释|管辖|[办处]理|解决)")


def chosen_law(clauses: Iterable[Clause]) -> str:
    """Give the surest reading of the governing law, or ""."""
    found = [law for clause in clauses for law in find_law(clause)]
    return max(found, key=lambda law: law.confidence).value if found else ""


def find_law(clause: Clause) -> Iterator[Candidate]:
    text = lowered(clause.text).replace("’", "'")
    titled = re.search(r"(?i)\blaws?\b|法律|准据法", clause.heading)
    weight = 0.7 if clause.part else 1
    for match in _CHINESE.finditer(text) if "法" in text else ():
        if match["loose"] and not titled and not _CHOSEN.match(text, match.end()):
            continue
        where = place(clause, *sentence_at(clause.text, *match.span()))
        name = "中华人民共和国" if match["place"].startswith("中国") else match["place"]
        confidence = (0.9 if titled or match[0][0] in "适受准" else 0.6) * weight
        yield Candidate(**where, field="governing_law", value=name, confidence=round(confidence, 2))
    for law in _LAW.finditer(text):
        name = _place_named(clause.text, text, law)
        if not name or _FORMED.search(text, max(law.start() - 70, 0), law.start()):
            continue
        if text.endswith(("court of ", "courts of ", " at ", "-at-"), 0, law.start()):
            continue  # It names a forum.
        if _NOT_OURS.search(text, max(law.start() - 90, 0), law.start()):
            continue
        first, last = sentence_at(clause.text, *law.span())
        if _A_FIELD.search(text, max(law.start() - 30, 0), law.start()) or _COMPLYING.search(
            text, first, law.start()
        ):
            continue
        governs = _GOVERNS.search(text, first, last)
        ours = _OURS.search(text, first, last)
        applies = _APPLIES.search(text, first, last) and (
            ours or _SIMPLY_APPLIES.fullmatch(text, first, last)
        )
        if _OF_ANOTHER_PAPER.search(text, first, law.start()) and not _THIS.search(
            text, first, last
        ):
            continue
        if not governs and not titled and not applies:
            continue
        confidence = 0.4 + 0.25 * bool(governs) + 0.15 * bool(ours) + 0.15 * bool(titled)
        # Federal law is usually named beside the state's, which is the one that was chosen.
        confidence *= weight * (0.8 if name in _FEDERAL else 1)
        if _is_for_one_matter(text, first, law.start(), last):
            confidence *= 0.7
        if governs or titled or "compl" not in text[first:last]:
            where = place(clause, first, last)
            yield Candidate(
                **where, field="governing_law", value=name, confidence=round(confidence, 2)
            )


def _is_for_one_matter(text: str, first: int, at: int, last: int) -> bool:
    """Look at the words since the sentence last named a law, and those after an exception."""
    start = max([first, *(law.end() for law in _NAMED_LAW.finditer(text, first, at))])
    before = re.split(r"this agreement|this contract", text[start:at])[-1]
    if _FOR_ONE_MATTER.search(before):
        return True
    after = text[at:last]
    excepted = start > first and _EXCEPTION.search(text, start, at)
    return bool(excepted and _FOR_ONE_MATTER.search(after))


def _place_named(written: str, text: str, law: re.Match[str]) -> str | None:
    of = _OF.match(text, law.end())
    if not of and text.endswith(("governing ", "applicable ", "choice of "), 0, law.start()):
        label = _LABEL_ENDS.match(text, law.end())
        return PLACES[label[1]] if label else None
    if of and (known := _PLACE.match(text, of.end())):
        state = known[0] == "united states" and _A_STATE.search(text, known.end(), known.end() + 50)
        return PLACES[state[1] if state else known[0]]
    if before := _PLACE_BEFORE.search(text, max(law.start() - 45, 0), law.start()):
        return PLACES[before[1]]
    if _OF_THAT_PLACE.match(text, law.end()):
        earlier = _A_STATE.findall(text, max(law.start() - 200, 0), law.start())
        return PLACES[earlier[-1]] if earlier else None
    proper = of and " of " in of[0] and "," not in of[0] and _PROPER_NAME.match(written, of.end())
    return proper[0] if proper else None
