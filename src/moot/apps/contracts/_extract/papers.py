"""Telling a date of this document from a date of another that it mentions."""

import re

from moot.apps.contracts._extract.sentences import sentence_at

PAPER = (
    r"(?:agreement|contract|amendment|addendum|licen[cs]e|(?:sub)?lease|deed|order|schedule|letter"
    r"|memorandum|statement of work|attachment|undertaking|guarant(?:y|ee)|note|m?nda|mou|sow|msa)"
)
_ANY_PAPER = (
    rf"(?:{PAPER}|quot(?:e|ation)|proposal|offer|tender|invoice|plan|policy|indenture|term sheet"
    r"|prospectus|attorney|certificate|resolution)s?\b"
)
_MENTION = re.compile(
    r"\b(?P<determiner>this|the|an?|any|that|their|our|your|its|certain|said|\w+['’]s"
    r"|supersedes?|replaces?|amends?|amending|to|under) "
    rf"(?:(?!(?:this|the|is|are|of this|date|parties)\b)[\w&/,.'’-]+ ){{0,9}}?{_ANY_PAPER}"
)
_NAMING = re.compile(r"\([^()]*\)")
# In `This Amendment to the Lease, dated 4 March (this "Amendment")`, the date is the amendment's.
_NAMES_THIS = re.compile(r""",? \((?:this ["“]|the ["“](?:amendment|addendum))""")
_OUR_OWN = re.compile(
    r"\b(?:is|shall be(?:come)?) (?:hereby |being )?(?:made|entered|dated|effective|executed)\b"
)
_RECITED = re.compile(r"\bwhereas\b|\b(?:have entered|are parties to|previously|heretofore)\b")
_DISPLACED = re.compile(
    r"[^.;]{0,160}?\b(?:is|are|shall be|has been) (?:hereby )?(?:superseded|terminated|replaced"
    r"|cancel)"
)
_ZH_BEFORE = re.compile(r"(?:原|前|旧|主|该)(?:合同|协议)[^。；，]{0,12}$|》[^。；，]{0,8}$")
_ZH_AFTER = re.compile(r"[^。；，]{0,10}?(?:签[订署]|订立|达成|出具)(?:的|了|之(?!日)|《)")


def of_another_paper(text: str, start: int, end: int) -> bool:
    """Tell whether the date between these offsets is given as another document's."""
    first, last = sentence_at(text, start, end)
    before, after = text[first:start].lower(), text[end:last].lower()
    if _ZH_BEFORE.search(before[-24:]) or _ZH_AFTER.match(after):
        return True
    if re.match(rf"this (?:\w+ )?{PAPER}", before) and _NAMES_THIS.match(after):
        return False
    before = _NAMING.sub("", before)
    *_, mention = None, *_MENTION.finditer(before)
    if mention and mention["determiner"] == "this":
        return False
    if mention and (_OUR_OWN.search(before, mention.end()) or "in witness" in before):
        return bool(re.search(r"\b(?:which|that) $", before[: before.rfind(" is ") + 1]))
    if _RECITED.search(before):
        return True
    if not mention:
        return bool(
            re.search(_ANY_PAPER, before) and "this " not in before and _DISPLACED.match(after)
        )
    # "The Agreement, dated 4 March" may open this very document, and so may its title.
    if not mention.start() and not re.search(
        r"\b(?:prior|previous|existing|original|earlier)\b", mention[0]
    ):
        return bool(_DISPLACED.match(after)) or not re.search(rf"{PAPER}$", mention[0])
    return True
