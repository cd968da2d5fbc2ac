import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.intrusion.readers.support import read

MD5 = "0123456789abcdef" * 2


def found(result):
    return [(indicator.kind, indicator.value) for indicator in result.indicators]


@pytest.mark.parametrize(
    ("line", "kind", "value"),
    [
        ("203.0.113[.]9:443", "ip", "203.0.113.9"),
        ("2001:DB8:0[:]:9", "ip", "2001:db8::9"),
        ("203.0.113.9/32", "ip", "203.0.113.9"),
        ("203.0.113.9/24 ; a hoster", "network", "203.0.113.0/24"),
        ("- Evil(dot)Example.  # seen in May", "domain", "evil.example"),
        ("0.0.0.0 evil.example", "domain", "evil.example"),
        ("hXXps[://]evil[.]example/A,b", "url", "https://evil.example/A,b"),
        ("eve [at] evil.example", "email", "eve@evil.example"),
        (f"MD5: {MD5.upper()}  dropper.exe", "hash", MD5),
        ("domain,evil.example", "domain", "evil.example"),
        ("dropper.exe", "filename", "dropper.exe"),
    ],
)
def test_a_list_as_people_type_it(tmp_path, line, kind, value):
    assert found(read(tmp_path, f"# From a report\n\n{line}\n")) == [(kind, value)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.ip_addresses(), st.sampled_from([".", "[.]", "(dot)", " [.] "]), st.sampled_from(["", "- "])
)
def test_any_address_survives_defanging(tmp_path, address, dot, bullet):
    line = bullet + address.exploded.upper().replace(".", dot)
    canonical = getattr(address, "ipv4_mapped", None) or address
    assert found(read(tmp_path, line)) == [("ip", str(canonical))]


def test_a_line_that_is_no_indicator_is_counted(tmp_path):
    result = read(tmp_path, "evil.example\n203.0.113.999\n")
    assert list(result.tally.examples.values()) == [[(2, "203.0.113.999")]]


@pytest.mark.parametrize("separator", ",;\t|")
def test_csv(tmp_path, separator):
    text = (
        "Our feed\n\nDescription,Type,Indicator\nbeacon,ip,203.0.113[.]9\n,,\nmail,domain,a.example"
    )
    result = read(tmp_path, text.replace(",", separator))
    assert found(result) == [("ip", "203.0.113.9"), ("domain", "a.example")]
    assert (result.indicators[0].description, result.indicators[0].record) == ("beacon", 4)


@pytest.mark.parametrize("text", ["IP,Owner\n10.0.0.9,ada\n", "10.0.0.9 10:00:07 opened door\n"])
def test_an_inventory_or_a_log_is_intelligence_only_if_the_user_says_so(tmp_path, text):
    assert read(tmp_path, text).input.format == "text"
    assert found(read(tmp_path, text, intel=True)) == [("ip", "10.0.0.9")]


def test_stix(tmp_path):
    patterns = [
        "[ipv4-addr:value IN ('203.0.113.9', '198.51.100.0/24')] OR [url:value='http://a.example/\\'']",
        f"[file:hashes.'MD5' = '{MD5}' AND file:name = 'svchost.exe']",
        "[domain-name:value != 'good.example']",
    ]
    objects = [{"type": "indicator", "pattern": pattern} for pattern in patterns]
    objects += [{"type": "indicator", "revoked": True, "pattern": "[url:value = 'a.example/b']"}]
    result = read(tmp_path, json.dumps({"id": "bundle--1", "objects": objects}))
    assert [kind for kind, _ in found(result)] == ["ip", "network", "url", "hash"]
    assert result.tally.records == 4
    assert "not sought" in result.tally.assumptions[0]


@pytest.mark.parametrize(("marked", "expected"), [(True, 2), (False, 3)])
def test_misp_heeds_to_ids_where_an_event_uses_it(tmp_path, marked, expected):
    event = {
        "info": "Campaign",
        "Attribute": [
            {"type": "domain|ip", "value": "a.example|203.0.113.9", "to_ids": marked},
            {"type": "link", "value": "https://vendor.example/report", "to_ids": False},
            {"type": "domain", "value": "gone.example", "deleted": True},
        ],
        "Object": [{"Attribute": [{"type": "md5", "value": MD5, "to_ids": False}]}],
    }
    result = read(tmp_path, json.dumps({"response": [{"Event": event}]}))
    everything = {("domain", "a.example"): 0, ("ip", "203.0.113.9"): 0, ("hash", MD5): 0}
    assert set(found(result)) == set(list(everything)[:expected])
    assert result.indicators[0].description == "Campaign"
