"""From Sigma's YAML, by way of pySigma, to compiled rules. Only a cold start imports this."""

import re
from collections.abc import Callable, Iterator
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from moot._extras import needs_extra

from . import _model as m
from ._evaluate import compile_regex

with needs_extra("logs"):
    import re2
    import yaml
    from sigma import conditions, types
    from sigma.correlations import SigmaCorrelationTimespan
    from sigma.exceptions import SigmaError
    from sigma.rule import SigmaRule

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NESTING = 32
_PARTS = 100_000
_TECHNIQUE = re.compile(r"t\d{4}(\.\d{3})?")
_TACTIC = re.compile(r"[a-z]+([_-][a-z]+)*")
_OPERATORS: dict[str, Any] = {
    "LT": "lt", "LTE": "le", "GT": "gt", "GTE": "ge", "EQ": "eq", "NEQ": "ne"
}  # fmt: skip
_CORRELATIONS = get_args(m.Correlation.__annotations__["type"])
_ANY_TEXT, _ANY_CHARACTER = types.SpecialChars.WILDCARD_MULTI, types.SpecialChars.WILDCARD_SINGLE


class _Unsupported(Exception):
    pass


def compile_file(content: bytes) -> Iterator[m.Rule | m.Filter | m.Unusable]:
    """The results have no path yet, since the same text may be found under another."""
    try:
        _check_size(content)
        documents = [each for each in yaml.load_all(content, _LOADER) if each is not None]
    except (yaml.YAMLError, ValueError, _Unsupported) as error:
        yield m.Unusable("", "", f"bad YAML: {' '.join(str(error).split())}")
        return
    if not documents:
        yield m.Unusable("", "", "empty")
    for document in documents:
        title = str(document.get("title", "")) if isinstance(document, dict) else ""
        try:
            yield _document(document)
        except (SigmaError, _Unsupported, re2.error) as error:
            yield m.Unusable("", title, str(error))
        except (AttributeError, TypeError, ValueError, LookupError, RecursionError) as error:
            # pySigma trusts the types in a document, and fails in many ways where they are wrong.
            yield m.Unusable("", title, f"malformed rule: {error}")


def _check_size(content: bytes) -> None:
    """Measure the document with its aliases expanded, before anything expands them."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(content, _LOADER):
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        if len(opened) > _NESTING or total > _PARTS:
            raise _Unsupported(f"nested over {_NESTING} deep, or of over {_PARTS:,} values")


def _document(document: Any) -> m.Rule | m.Filter:
    if not isinstance(document, dict):
        raise _Unsupported("not a Sigma rule")
    if "action" in document:
        raise _Unsupported("`action` documents are not supported")
    if document.get("status") in ("deprecated", "unsupported"):
        raise _Unsupported(f"its status is {document['status']}")
    if "filter" in document:
        return _filter(document)
    if "correlation" in document:
        return _rule(document, m.Source(), None, _correlation(document))
    return _rule(document, *_detection(document))


def _detection(document: dict[str, Any]) -> tuple[m.Source, m.Condition]:
    # Only these parts go to pySigma, so that a rule is not lost to a misspelt date or id.
    parts: dict[str, Any] = {
        k: v for k, v in document.items() if k in ("title", "logsource", "detection")
    }
    rule = SigmaRule.from_dict(parts)
    names = (rule.logsource.product, rule.logsource.category, rule.logsource.service)
    source = m.Source(*((name or "").lower() for name in names))
    spell = m.cloud_field if source.product in m.CLOUDS else str
    conditions = [_condition(each.parsed, spell) for each in rule.detection.parsed_condition]
    return source, _either(conditions)


def _filter(document: dict[str, Any]) -> m.Filter:
    detection = dict(document["filter"])
    rules = _texts(detection.pop("rules", "any"))
    source, condition = _detection(document | {"detection": detection})
    return m.Filter(
        document["title"], source, None if rules in ((), ("any",)) else rules, condition
    )


def _correlation(document: dict[str, Any]) -> m.Correlation:
    given = document["correlation"]
    if given.get("type") not in _CORRELATIONS:
        raise _Unsupported(f"correlations of type {given.get('type')} are not supported")
    if not given.get("rules") or "timespan" not in given:
        raise _Unsupported("a correlation needs `rules` and `timespan`")
    if not isinstance(condition := given.get("condition", {}), dict):
        raise _Unsupported("a correlation's condition must be made of gt, gte, lt, lte, eq or neq")
    fields = _texts(condition.get("field") or given.get("field"))
    bounds = {_OPERATORS[k.upper()]: float(v) for k, v in condition.items() if k != "field"}
    if not bounds and not given["type"].startswith("temporal"):
        raise _Unsupported(f"{given['type']} needs a condition")
    if not fields and given["type"].startswith("value"):
        raise _Unsupported(f"{given['type']} needs a field")
    return m.Correlation(
        type=given["type"],
        rules=_texts(given["rules"]),
        seconds=SigmaCorrelationTimespan(given["timespan"]).seconds,
        group_by=_texts(given.get("group-by")),
        aliases=msgspec.convert(given.get("aliases", {}), dict[str, dict[str, str]]),
        fields=fields,
        bounds=bounds,
        generate=bool(given.get("generate") or document.get("generate")),
    )


def _rule(
    document: dict[str, Any],
    source: m.Source,
    condition: m.Condition | None,
    correlation: m.Correlation | None = None,
) -> m.Rule:
    tags = [tag.lower() for tag in _texts(document.get("tags"))]
    attack = [tag.removeprefix("attack.") for tag in tags if tag.startswith("attack.")]
    return m.Rule(
        id=str(document.get("id") or document["title"]),
        title=str(document["title"]),
        name=str(document.get("name") or ""),
        author=", ".join(_texts(document.get("author"))) or "unknown",
        level=msgspec.convert(str(document.get("level") or "medium").lower(), m.Level),
        status=str(document.get("status") or ""),
        description=" ".join(str(document.get("description") or "").split()),
        tactics=tuple(name.replace("_", "-") for name in attack if _TACTIC.fullmatch(name)),
        techniques=tuple(name.upper() for name in attack if _TECHNIQUE.fullmatch(name)),
        false_positives=_texts(document.get("falsepositives")),
        path="",
        source=source,
        condition=msgspec.Raw(msgspec.json.encode(condition)),
        correlation=correlation,
    )


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list) else filter(None, [value])))


def _condition(node: Any, spell: Callable[[str], str]) -> m.Condition:
    match node:
        case conditions.ConditionAND():
            return m.And(tuple(_condition(each, spell) for each in node.args))
        case conditions.ConditionOR():
            return _either([_condition(each, spell) for each in node.args])
        case conditions.ConditionNOT():
            return m.Not(_condition(node.args[0], spell))
        case conditions.ConditionFieldEqualsValueExpression():
            test = _value(_meant(spell(node.field), node.value), node.value)
            return replace(test, other=spell(test.other)) if isinstance(test, m.Refers) else test
        case conditions.ConditionValueExpression():
            return _value(m.KEYWORDS, node.value)
    raise _Unsupported("its condition selects nothing")


def _meant(field: str, value: Any) -> str:
    """In W3C logs `cs-uri-query` is the query alone, but published rules also seek paths there."""
    is_path = isinstance(value, types.SigmaString) and "/" in str(value).partition("=")[0]
    return "cs-uri" if is_path and field in ("cs-uri-query", "c-uri-query") else field


def _either(parts: list[m.Condition]) -> m.Condition:
    """Texts sought in one field become one test."""
    texts: dict[str, list[str]] = {}
    others: list[m.Condition] = []
    for part in parts:
        if isinstance(part, m.Contains):
            texts.setdefault(part.field, []).extend(part.texts)
        else:
            others.append(part)
    merged = [*(m.Contains(field, tuple(found)) for field, found in texts.items()), *others]
    return merged[0] if len(merged) == 1 else m.Or(tuple(merged))


def _value(field: str, value: Any) -> m.Condition:
    match value:
        case types.SigmaString():
            return _string(field, list(value.s), isinstance(value, types.SigmaCasedString))
        case types.SigmaExpansion():
            return _either([_value(field, each) for each in value.values])
        case types.SigmaBool():
            spellings = ("true", "1") if value.boolean else ("false", "0")
            return _either([_string(field, [spelling]) for spelling in spellings])
        case types.SigmaNumber() if not isinstance(value, types.SigmaTimestampPart):
            return _string(field, [str(value.number)])
        case types.SigmaNull():
            return m.Not(m.Exists(field))
        case types.SigmaExists():
            return m.Exists(field) if value.exists else m.Not(m.Exists(field))
        case types.SigmaRegularExpression() if not value.contains_placeholder():
            return _regex(field, value.escape(escape_char="", escape_escape_char=False))
        case types.SigmaCIDRExpression():
            return m.InNetwork(field, str(value.network))
        case types.SigmaCompareExpression() if type(value.number) is types.SigmaNumber:
            return m.Compare(field, _OPERATORS[value.op.name], value.number.number)
        case types.SigmaFieldReference():
            whole = not (value.starts_with or value.ends_with)
            return m.Refers(
                field, value.field, whole or not value.ends_with, whole or not value.starts_with
            )
    raise _Unsupported(f"the modifier on {field} is not supported")


def _string(field: str, parts: list[Any], cased: bool = False) -> m.Condition:
    if any(isinstance(part, types.Placeholder) for part in parts):
        raise _Unsupported(f"{field} has a placeholder, which needs values from your site")
    if field == m.KEYWORDS:
        parts = [_ANY_TEXT, *parts, _ANY_TEXT]
    pieces = [m.EDGE]
    for part in parts:
        if isinstance(part, str):
            pieces[-1] += m.searchable(part)
        else:
            pieces.append("")
    pieces[-1] += m.EDGE
    texts = [piece for piece in pieces if piece not in ("", m.EDGE)]
    tests: list[m.Condition] = [m.Contains(field, (text,)) for text in texts]
    if cased or len(texts) > 1 or _ANY_CHARACTER in parts:
        wildcards = {_ANY_TEXT: ".*", _ANY_CHARACTER: "."}
        pattern = "".join(wildcards.get(part) or re2.escape(part) for part in parts)
        tests.append(_regex(field, f"(?s{'' if cased else 'i'})^{pattern}$"))
    return m.And(tuple(tests)) if len(tests) > 1 else next(iter(tests), m.Exists(field))


def _regex(field: str, pattern: str) -> m.Regex:
    compile_regex(pattern)
    return m.Regex(field, pattern)
