"""Correlations, filters and field names, from a pack and a log to the report."""

import json

import pytest
import yaml

from moot.apps.intrusion import Settings
from tests.intrusion.cases import investigated, started, windows, write
from tests.intrusion.detect.cloud_examples import aws, m365, okta, sign_in
from tests.intrusion.sigma.support import PROCESSES

WEB = {"category": "webserver"}


def rule(title, selection, logsource=PROCESSES, condition="selection", **more):
    detection = {"selection": selection, **more, "condition": condition}
    return {"title": title, "name": title, "logsource": logsource, "detection": detection}


def ran(program):
    return rule(program, {"CommandLine|startswith": program})


def correlation(type, rules, title="both", **more):
    given = {"type": type, "rules": rules, "timespan": "1m", "group-by": ["Computer"]}
    return {"title": title, "name": title, "correlation": given | more}


@pytest.fixture
def fired(tmp_path):
    async def run(documents, *logs):
        (tmp_path / "pack.yml").write_text(yaml.safe_dump_all(documents))
        paths = [write(tmp_path / f"{n}.log", lines) for n, lines in enumerate(logs)]
        found = await investigated(*paths, settings=Settings(rules=(str(tmp_path / "pack.yml"),)))
        assert not found["rules"]["unusable"]
        return {each["title"] for item in found["evidence"] for each in item["rules"]}

    return run


@pytest.mark.parametrize(
    ("seconds", "hosts", "expected"),
    [
        ((0, 30, 60), "aaa", {"both"}),
        ((0, 30, 61), "aaa", set()),
        ((0, 1, 2), "aab", set()),
        ((60, 30, 0), "aaa", {"both"}),
    ],
)
async def test_a_count_has_a_window_and_groups(fired, seconds, hosts, expected):
    pack = [ran("one"), correlation("event_count", ["one"], condition={"gte": 3})]
    lines = [started("one", at, host=host) for at, host in zip(seconds, hosts, strict=True)]
    assert await fired(pack, lines) == expected


@pytest.mark.parametrize(
    ("type", "condition", "holds"),
    [
        ("value_count", {"gte": 2}, True),
        ("value_count", {"gte": 3}, False),
        ("value_count", {"lt": 2}, False),
        ("value_count", {"eq": 2}, True),
        ("value_sum", {"gt": 39}, True),
        ("value_sum", {"gt": 40}, False),
        ("value_avg", {"gt": 13}, True),
        ("value_avg", {"gt": 14}, False),
    ],
)
async def test_measures_of_a_field(fired, type, condition, holds):
    pack = [ran("one"), correlation(type, ["one"], condition=condition | {"field": "Size"})]
    lines = [started("one", at, Size=size) for at, size in enumerate((20, 10, 10))]
    assert await fired(pack, lines) == ({"both"} if holds else set())


@pytest.mark.parametrize(
    ("type", "second", "expected"),
    [
        ("temporal", 0, {"both"}),
        ("temporal", 200, set()),
        ("temporal_ordered", 0, set()),
        ("temporal_ordered", 20, {"both"}),
    ],
)
async def test_rules_that_match_in_different_files(fired, type, second, expected):
    pack = [ran("one"), ran("two"), correlation(type, ["one", "two"])]
    assert await fired(pack, [started("one", 10)], [started("two", second)]) == expected


async def test_a_chain_with_aliases_that_generates(fired):
    aliases = {"who": {"many": "User", "two": "ParentUser"}}
    pack = [
        correlation("temporal_ordered", ["many", "two"], aliases=aliases, generate=True),
        correlation("event_count", ["one"], "many", condition={"gte": 2}),
        ran("one"),
        ran("two"),
    ]
    pack[0]["correlation"]["group-by"] = ["who"]
    lines = [started("one", 0), started("one", 1), started("two", 2, ParentUser="CORP\\eve")]
    assert await fired(pack, lines) == {"both", "many", "two"}


async def test_a_filter_excuses_only_the_rules_that_it_names(fired):
    excuse = {"rules": ["one"], "selection": {"User|endswith": "eve"}, "condition": "not selection"}
    pack = [ran("one"), ran("two"), {"title": "f", "logsource": PROCESSES, "filter": excuse}]
    assert await fired(pack, [started("one"), started("two", host="b")]) == {"two"}
    assert await fired(pack, [started("one", User="ada")]) == {"one"}


async def test_the_w3c_fields_and_an_empty_value(fired):
    selections = {
        "query": {"cs-uri-query": "b=1"},
        "stem": {"cs-uri-stem": "/a"},
        "path in the query": {"cs-uri-query|contains": "/a?b"},
        "empty": {"cs-user-agent": ""},
        "absent": {"cs-user-agent": None},
    }
    pack = [rule(title, selection, WEB) for title, selection in selections.items()]
    line = '10.0.0.9 - - [11/Mar/2025:12:00:00 +0000] "GET /a?b=1 HTTP/1.1" 200 5 "-" ""'
    assert await fired(pack, [line]) == selections.keys() - {"absent"}


async def test_event_4688(fired):
    pack = [
        rule("target", {"User": "CORP\\ada"}),
        rule("subject", {"User": "CORP\\eve"}),
        rule(
            "lacking",
            {"Image|endswith": ".exe"},
            condition="selection and not same",
            same={"Image|fieldref": "OriginalFileName"},
        ),
    ]
    names = {"SubjectUserName": "eve", "TargetUserName": "ada"}
    names |= {"SubjectDomainName": "CORP", "TargetDomainName": "CORP"}
    line = windows("Security", 4688, NewProcessName="C:\\a.exe", **names)
    assert await fired(pack, [line]) == {"target"}


@pytest.mark.parametrize(
    ("source", "selection", "record"),
    [
        (
            "aws cloudtrail",
            {"eventName": "Act", "requestParameters.names": "b"},
            aws("Act", {"names": "b"}),
        ),
        (
            "aws cloudtrail",
            {"requestParameters|contains": "deep"},
            aws("Act", {"a": {"b": "deep"}}),
        ),
        ("aws cloudtrail", {"eventName": "Act", "requestParameters": None}, aws("Act")),
        ("aws cloudtrail", {"requestParameters.names": "b"}, aws("Act", {"names": ["a", "b"]})),
        ("m365 exchange", {"eventName": "Act", "status": "success"}, m365("Act")),
        ("azure signinlogs", {"ResultType": 53003}, sign_in(53003)),
        ("okta okta", {"eventtype": "user.act"}, okta("user.act")),
    ],
)
async def test_cloud_rules(fired, source, selection, record):
    logsource = dict(zip(("product", "service"), source.split(), strict=True))
    pack = [rule("fits", selection, logsource), rule("other", {"eventName": "No"}, logsource)]
    assert await fired(pack, [json.dumps(record)]) == {"fits"}
