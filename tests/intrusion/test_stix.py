"""Which objects of a STIX bundle still call an address hostile."""

import json

import pytest

from tests.intrusion.cases import STRANGER, accepted, investigated, write

OBSERVABLE = {"type": "ipv4-addr", "id": "ipv4-addr--1", "value": STRANGER}
BASED_ON = {
    "type": "relationship",
    "relationship_type": "based-on",
    "source_ref": "indicator--1",
    "target_ref": "observed-data--1",
}
OBSERVED = {"type": "observed-data", "id": "observed-data--1", "object_refs": ["ipv4-addr--1"]}


def indicator(address=STRANGER, id=1, day=1, **more):
    return {
        "type": "indicator",
        "id": f"indicator--{id}",
        "modified": f"2025-01-{day:02}T00:00:00Z",
        "pattern": f"[ipv4-addr:value = '{address}']",
    } | more


BUNDLES = {
    "plain": ([indicator()], True),
    "an observable": ([OBSERVABLE], True),
    "expired before the record": ([indicator(valid_until="2025-03-11T12:00:00Z")], False),
    "expired after the record": ([indicator(valid_until="2025-03-11T12:01:00Z")], True),
    "one of two expired": ([indicator(valid_until="2025-01-02T00:00:00Z"), indicator(id=2)], True),
    "benign": ([indicator(indicator_types=["benign"]), OBSERVABLE], False),
    "benign, as a network": (
        [indicator(f"{STRANGER}/32", indicator_types=["Benign"]), OBSERVABLE],
        False,
    ),
    "revoked later": ([indicator(), indicator(day=2, revoked=True), OBSERVABLE], False),
    "replaced": ([indicator("192.0.2.2", day=2), indicator()], False),
    "behind a revoked one": (
        [indicator("192.0.2.2", revoked=True), BASED_ON, OBSERVED, OBSERVABLE],
        False,
    ),
}


@pytest.mark.parametrize("name", BUNDLES)
async def test_only_what_stood_at_the_time_is_an_alert(tmp_path, name):
    objects, hostile = BUNDLES[name]
    bundle = {"type": "bundle", "id": "bundle--1", "objects": [indicator("192.0.2.1", 9), *objects]}
    intel = write(tmp_path / "intel", [json.dumps(bundle)])
    found = await investigated(write(tmp_path / "log", [accepted()]), intel=[intel])
    assert any(item["alert"] for item in found["evidence"]) == hostile
