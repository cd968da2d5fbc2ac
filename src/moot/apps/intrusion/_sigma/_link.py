"""Resolves what the documents of a pack say of each other: filters, and correlations."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from . import _model as m


def filtered(
    rules: Sequence[m.Rule], filters: Iterable[tuple[str, m.Filter]], unusable: list[m.Unusable]
) -> list[m.Rule]:
    """Give the rules with each filter's condition added to those that it names."""
    result = list(rules)
    for path, filter in filters:
        applies = [at for at, rule in enumerate(result) if _applies(filter, rule)]
        if not applies:
            unusable.append(m.Unusable(path, filter.title, "a filter for no rule of the pack"))
        for at in applies:
            both = m.And((m.decode_condition(result[at].condition), filter.condition))
            result[at] = replace(result[at], condition=msgspec.Raw(msgspec.json.encode(both)))
    return result


def _applies(filter: m.Filter, rule: m.Rule) -> bool:
    named = filter.rules is None or rule.id in filter.rules or rule.name in filter.rules
    parts = zip(*map(msgspec.structs.astuple, (filter.source, rule.source)), strict=True)
    return named and not rule.correlation and all(want in ("", have) for want, have in parts)


def linked(rules: Sequence[m.Rule], unusable: list[m.Unusable]) -> list[m.Rule]:
    """Give the plain rules, then each correlation after all that it refers to, now by id."""
    result = [rule for rule in rules if not rule.correlation]
    waiting = [(rule, rule.correlation) for rule in rules if rule.correlation]
    ids = {name: rule.id for rule in result for name in (rule.name, rule.id)} if waiting else {}
    while ready := [pair for pair in waiting if ids.keys() >= set(pair[1].rules)]:
        for rule, correlation in ready:
            aliases = {
                alias: {ids.get(name, name): field for name, field in fields.items()}
                for alias, fields in correlation.aliases.items()
            }
            by_id = tuple(ids[name] for name in correlation.rules)
            resolved = replace(correlation, rules=by_id, aliases=aliases)
            result.append(replace(rule, correlation=resolved))
            ids |= dict.fromkeys((rule.name, rule.id), rule.id)
        waiting = [pair for pair in waiting if pair not in ready]
    for rule, correlation in waiting:
        missing = next(name for name in correlation.rules if name not in ids)
        reason = f"it correlates {missing}, which is missing or unusable"
        unusable.append(m.Unusable(rule.path, rule.title, reason))
    return result
