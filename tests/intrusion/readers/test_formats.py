import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moot import BadInput
from moot.apps.intrusion._readers import load_formats
from tests.intrusion.readers.samples import SAMPLES, WEVTUTIL
from tests.intrusion.readers.support import access, read, sshd, utc, values

MANUAL = (Path(__file__).parents[3] / "docs/log-formats.md").read_text("utf-8")
VPN_LINE, VPN = re.findall(r"```(?:text|toml)\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_recognised_and_read(tmp_path, name):
    format, text, expected = SAMPLES[name]
    result = read(tmp_path, text + "\n", year=2024)
    assert (result.input.format, result.tally.causes) == (format, {})
    assert values(result.events[-1], expected) == expected
    assert result.events[-1].timestamp == utc("2024-03-05 10:00:07")


def test_every_built_in_format_has_a_sample():
    sampled = {name for format, _, _ in SAMPLES.values() for name in format.split(" in ")}
    read_as_w3c = {"windows-firewall"}
    originals = {format.name for format in load_formats().formats if not format.rename}
    assert originals <= sampled | read_as_w3c


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(SAMPLES)), st.data())
def test_no_damage_ends_a_run_or_goes_unreported(tmp_path, name, data):
    whole = SAMPLES[name][1].encode()
    start = data.draw(st.integers(0, len(whole)))
    junk = data.draw(st.binary(max_size=4) | st.sampled_from([b'"', b"[]", b"null", b"{}", b"\n"]))
    damaged = whole[:start] + junk + whole[start + data.draw(st.integers(0, 30)) :]
    result = read(tmp_path, data.draw(st.sampled_from([b"", whole + b"\n"])) + damaged)
    silent = not (result.input.problem or result.tally.records or result.tally.skipped)
    assert not silent or re.fullmatch(rb"(#.*\s*)+", damaged)


def test_a_line_of_another_format_is_read_and_junk_is_named(tmp_path):
    result = read(tmp_path, access() + "\n# a note\nnonsense\n" + sshd() + access())
    assert [(e.record, e.event_module) for e in result.events] == [
        (1, "web"),
        (5, "linux"),
        (6, "web"),
    ]
    assert result.tally.examples == {"not in a known format": [(4, "nonsense")]}
    assert (result.tally.records, result.tally.skipped) == (3, 1)


def test_one_guess_at_an_unknown_user_is_one_failed_logon(tmp_path):
    failed = sshd(message="Failed password for invalid user x from 10.0.0.9 port 2 ssh2")
    events = read(tmp_path, sshd(message="Invalid user x from 10.0.0.9") + failed * 2).events
    assert [event.event_action for event in events] == ["logon", "authenticate", "logon"]


def test_a_repeated_message_is_one_record_and_several_events(tmp_path):
    folded = "message repeated 4 times: [ Failed password for root from 10.0.0.9 port 2 ssh2]"
    result = read(tmp_path, sshd(message=folded))
    assert [event.event_outcome for event in result.events] == ["failure"] * 4
    assert result.tally.records == 1


def test_a_reused_process_id_does_not_inherit_a_database_session(tmp_path):
    lines = [
        "connection received: host=10.0.0.9 port=4",
        "connection authorized: user=ada database=shop",
        "statement: select 1",
        "connection received: host=[local]",
        "statement: select 2",
    ]
    events = read(
        tmp_path, "".join(f"2024-03-05 10:00:07 UTC [9] LOG:  {x}\n" for x in lines)
    ).events
    queries = [(e.user_name, e.source_ip) for e in events if e.event_action == "query"]
    assert queries == [("ada", "10.0.0.9"), ("", "")]


def test_a_bad_escape_does_not_hide_a_json_record(tmp_path):
    line = rb'{"EventID":1,"Channel":"c","A":"x\ud800 \\x \x22"}' + b"\n"
    assert read(tmp_path, line).events[0].fields["A"] == r"x\ud800 \x \x22"


def test_the_records_before_a_cut_in_a_document_are_kept(tmp_path):
    result = read(tmp_path, SAMPLES["ConvertTo-Json"][1][:-40])
    assert (result.tally.records, result.tally.skipped) == (1, 1)
    result = read(tmp_path, SAMPLES["wevtutil"][1][:-40] + SAMPLES["wevtutil"][1])
    assert [event.record for event in result.events] == [1, 3, 4]
    assert result.tally.causes == {"broken or cut-off XML": 1}


def test_xml_entities_are_never_expanded(tmp_path):
    declared = '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]>'
    result = read(tmp_path, declared + SAMPLES["wevtutil"][1].replace("pc1", "&b;"))
    assert (result.tally.records, result.tally.skipped) == (0, 2)


@pytest.mark.parametrize("depth", [40, 5000])
def test_deep_json_is_refused(tmp_path, depth):
    good = SAMPLES["EVE"][1]
    result = read(tmp_path, good + "\n" + '{"a":' * depth + "1" + "}" * depth)
    assert (result.tally.records, result.tally.skipped) == (1, 1)


@pytest.mark.parametrize(
    ("peer", "header", "trusted", "client"),
    [
        ("10.0.0.1", "6.6.6.6, 203.0.113.9, 10.0.0.2", (), "203.0.113.9"),
        ("198.51.100.1", "203.0.113.9", (), "198.51.100.1"),
        ("198.51.100.1", "203.0.113.9", ("198.51.100.0/24",), "203.0.113.9"),
        ("10.0.0.7", "203.0.113.9", ("10.0.0.1",), "10.0.0.7"),
        ("::1", "[2001:db8::9]:44", (), "2001:db8::9"),
    ],
)
def test_only_a_proxy_is_believed_about_its_client(tmp_path, peer, header, trusted, client):
    result = read(tmp_path, access(peer, tail=f' "{header}"'), trusted_proxies=trusted)
    assert result.events[0].source_ip == client
    assert result.events[0].source_nat_ip == ("" if client == peer else peer)
    assert ("--trusted-proxy" in "".join(result.tally.assumptions)) == (not trusted)


@pytest.mark.parametrize(("word", "outcome"), [("DENIED", "failure"), ("OK", "success")])
def test_a_user_describes_a_format_as_in_the_manual(tmp_path, word, outcome):
    line = VPN_LINE.replace("DENIED", word)
    assert "--log-formats" in read(tmp_path, line).input.problem
    (tmp_path / "vpn.toml").write_text(VPN)
    (event,) = read(tmp_path, line, formats=load_formats(tmp_path / "vpn.toml")).events
    assert (event.event_action, event.event_outcome, event.user_name) == ("logon", outcome, "ada")


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("%{WORD", "%{WROD", "no macro WROD"),
        ("OK|DENIED)", "OK", "no regular expression"),
        ("patterns", "pattern", "unknown field `pattern`"),
        ("event_action", "action", "not a name in the event model"),
        ("[[format]]", "[[format]", "line 1"),
    ],
)
def test_a_wrong_description_is_explained(tmp_path, right, wrong, complaint):
    (tmp_path / "vpn.toml").write_text(VPN.replace(right, wrong))
    with pytest.raises(BadInput, match=complaint):
        load_formats(tmp_path / "vpn.toml")


def test_a_mysql_connection_that_is_then_denied_is_no_logon(tmp_path):
    lines = [
        (10, "root@203.0.113.9 on  using TCP/IP"),
        (11, "ada@10.0.0.9 on  using TCP/IP"),
        (10, "Access denied for user 'root'@'203.0.113.9' (using password: YES)"),
    ]
    log = "".join(f"2024-03-05T10:00:07Z\t   {id} Connect\t{text}\n" for id, text in lines)
    logons = [event for event in read(tmp_path, log).events if event.event_action == "logon"]
    assert [(e.user_name, e.event_outcome) for e in logons] == [
        ("ada", "success"),
        ("root", "failure"),
    ]


def test_a_statement_that_is_then_refused_has_failed(tmp_path):
    lines = [
        "[8] LOG:  statement: drop table a",
        "[9] LOG:  statement: drop table a",
        "[8] ERROR:  must be owner of table a",
        "[8] STATEMENT:  drop table a",
    ]
    events = read(tmp_path, "".join(f"2024-03-05 10:00:07 UTC {line}\n" for line in lines)).events
    assert [event.event_outcome for event in events[:2]] == ["failure", ""]


def test_a_reply_in_a_flow_log_is_not_a_call_to_the_client(tmp_path):
    log = "2 1 eni-1 10.0.0.2 203.0.113.9 443 51000 6 9 7000 1709632807 1709632867 ACCEPT OK\n"
    expected = {"source_ip": "203.0.113.9", "destination_port": 443, "destination_bytes": 7000}
    assert values(read(tmp_path, log).events[0], expected) == expected


def test_a_proxy_that_names_no_client_can_be_named(tmp_path):
    log = access("10.0.0.2") * 20
    named = read(tmp_path, log, trusted_proxies=("10.0.0.2",))
    assert {(e.source_ip, e.source_nat_ip) for e in named.events} == {("", "10.0.0.2")}
    assert not named.tally.assumptions


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"])
def test_the_ends_of_the_calendar_are_no_times(tmp_path, time):
    result = read(tmp_path, sshd(time))
    assert result.events[0].timestamp is None
    assert time in result.tally.assumptions[0]


def test_a_bell_in_a_request_does_not_change_the_encoding(tmp_path):
    assert read(tmp_path, access(path="/\x1b]0;x\x07")).input.encoding == "utf-8"


def test_a_stix_bundle_needs_no_ids(tmp_path):
    bundle = """{"type": "bundle", "objects": [{"pattern": "[url:value = 'http://a.example/']"}]}"""
    assert [each.value for each in read(tmp_path, bundle).indicators] == ["http://a.example/"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_wevtutil_text_is_in_local_time_whatever_it_says(tmp_path, encoding):
    text = f"C:\\> wevtutil qe Security /f:text\r\n{WEVTUTIL}\r\n{WEVTUTIL}"
    result = read(tmp_path, text.encode(encoding), zone="+03:00")
    assert [(event.record, event.timestamp) for event in result.events] == [
        (2, utc("2024-03-05 07:00:07")),
        (22, utc("2024-03-05 07:00:07")),
    ]
    assert result.tally.causes == {"an event without its id and log": 1}


def test_a_slow_log_with_query_plans_and_a_restart(tmp_path):
    record = SAMPLES["MySQL slow"][1].replace("use shop", "#\n# explain: id\n#\nuse shop")
    banner = "/usr/sbin/mysqld, Version: 8.0.36 (Source). started with:\nTcp port: 3306"
    events = read(tmp_path, f"{record}\n{banner}\n{record}").events
    assert [one.db_query_text for one in events] == ["select *\nfrom people;"] * 2


@pytest.mark.parametrize("line_end", ["\n", " \r\n", "\r\r\n"])
def test_event_viewer_text_that_was_pasted_into_a_mail(tmp_path, line_end):
    text = SAMPLES["Event Viewer text"][1] + "\n\nRegards"
    (event,) = read(tmp_path, text.replace("\n", line_end).encode()).events
    assert event.timestamp == utc("2024-03-05 10:00:07")
