"""Where a company's name ends."""

import re

from moot.apps.contracts._extract.law import PLACES

_FORMS = (
    r"inc|incorporated|corp|corporation|co|company|ltd|limited|l\.?l\.?c"
    r"|l\.?l\.?p|l\.?p|p\.?l\.?c|gmbh"
    r"|a\.?g|s\.?a\.?s|s\.?a\.? de c\.?v|s\.?[aà]\.?r\.?l|s\.?a|s\.?p\.?a|s\.?r\.?l|b\.?v"
    r"|n\.?v|n\.?a|a/s|ab|oy|k\.?k"
    r"|kg|kgaa|se|pte|pty|ulc|pllc|p\.c|sdn|bhd|berhad|ltda|mhc|fsb|asa|aps|oyj|lllp|pvt|s\.l"
    r"|s\.?c\.?a|pbc|national association"
)
LEGAL_FORM = re.compile(rf"(?i:{_FORMS})(?:\.|(?![\w&'’-]))(?!\w)")
_ENDS_IN_A_FORM = re.compile(rf"[ ,]{LEGAL_FORM.pattern}$")
_TOKEN = re.compile(
    r"(?:[A-ZÀ-Þ]|\d+[A-Za-z]|\d-\d{3}|[a-z]{1,4}-?[A-Z]|[a-z]-[a-z]"
    r"|\d{4,8}(?:-\d{4})?(?= (?i:ontario|alberta|b\.c\.|canada|qu[eé]bec|manitoba) [IiLC])"
    r"|\d+/\d+(?= [A-Z])|(?<=(?i:trust) )\d{4}-\w"
    r"|[a-z]+\.com)[\w&'’@!/+-]{0,40}(?:\.[\w-]{1,12}){0,4}"
    r"(?:(?<=\b[A-Z])\.|(?<=\b(?i:st|dr|mr|ms|mt|ft))\.|(?<=\bNo)\.(?= \d)"
    r"|(?:(?<=\b(?i:mfg))|(?<=\b(?i:bros|intl|natl|assn|univ)))\.(?= [A-Z]))?"
)
_LINK = re.compile(
    r" (?:(?i:(?<=trust )and(?= savings| banking)|(?<=bank )and(?= trust)"
    r"|(?<=industrial )and(?= commercial)) |(?:of the|OF THE|of|for|de la|van de[nr]"
    r"|de|des|del|della|di|da|do|dos|du|et|y|la|van|von|der|bin|binti|&|\+|OF) "
    r"|\([A-Z][\w. ]{1,20}\) "
    r"(?=[A-Z])|\d{1,4} (?=[A-Z]))?"
)
_AND = re.compile(r" (?:and|AND) |, (?=(?:\w+, ){0,2}\w+,? & )")
_ADDRESS = re.compile(r", (?:[A-Z]{2},? [A-Z]?\d|Co\. (?!L[Tt]|Inc)[A-Z])")
_LOWER_CASE_NAME = re.compile(r"[a-z\d]{2,20}(?=,? (?:Inc|LLC|Ltd|Corp))")
_BEFORE_A_FORM = re.compile(r", [A-Z]\w+, (?=N\.?A\b)| \([A-Z][\w. ]{1,20}\),? |,? (?:& )?|,")
_SUFFIX = re.compile(r", [JS]r\b\.?")
_OF = re.compile(r" (?:of|OF) \D")
_STOPS = frozenset(
    str.split("attest and dated whereas by between among a an with having this hereinafter whereby")
)


def name_at(text: str, start: int) -> int | None:
    """Give the end of the proper name that begins at `start`, if one does."""
    token = _TOKEN.match(text, start) or _LOWER_CASE_NAME.match(text, start)
    if not token or token[0].lower() in _STOPS - {"a"}:
        return None
    end, formal, safe = token.end(), False, None
    for _ in range(16):
        if form := _form_after(text, end):
            undotted = len(form[0]) > 5 or form[0] in ("LLC.", "LLP.", "GmbH.", "plc.")
            spelled_out = undotted and form[0].count(".") == 1
            end, safe = form.end() - spelled_out, None
            # "Trust Company of Ohio" goes on, and "Acme Company of 12 Elm Street" does not.
            formal = form[0].lower() not in ("company", "corporation") or not _OF.match(text, end)
            continue
        if formal:
            break
        link = _LINK.match(text, end)
        token = _TOKEN.match(text, link.end()) if link else None
        if not token or token[0].lower() in _STOPS:
            # "Smith and Sons Ltd" is one name only if a legal form closes it.
            link = _AND.match(text, end) if safe is None or text[end : end + 1] == "," else None
            token = _TOKEN.match(text, link.end()) if link else None
            # In "of Austin, Texas and Brook Inc.", an address ends at the "and".
            if not token or (text.endswith(", ", 0, start) and text[start:end].lower() in PLACES):
                break
            safe = None if " for " in text[start:end] else safe or end
        end = token.end()
    suffix = _SUFFIX.match(text, safe or end)
    return suffix.end() if suffix and not formal else safe or end


def _form_after(text: str, end: int) -> re.Match[str] | None:
    gap = _BEFORE_A_FORM.match(text, end)
    form = LEGAL_FORM.match(text, gap.end()) if gap and not _ADDRESS.match(text, end) else None
    if form and (form[0][0].isupper() or form[0].rstrip(".") in ("inc", "plc", "llc", "ltd")):
        return form
    return None


def has_legal_form(name: str) -> bool:
    return bool(_ENDS_IN_A_FORM.search(name))


def without_legal_form(name: str) -> str:
    while form := _ENDS_IN_A_FORM.search(name):
        name = name[: form.start()].rstrip(" ,")
    return name


def name_key(name: str) -> str:
    """Give the same key to spellings that differ only in case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))
