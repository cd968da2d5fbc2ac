import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

from moot.apps.intrusion._readers import Tally, _limits, discover, read_events
from tests.intrusion.readers.support import access, read, sshd

LOG = "".join(access(path=f"/{number * 7919}") for number in range(400)).encode()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def problems(folder, content):
    (folder / "archive").write_bytes(content)
    return [input.problem for input in discover([folder / "archive"])]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_recognised_by_content(tmp_path, pack):
    assert read(tmp_path, pack(pack(LOG))).tally.records == 400


@pytest.mark.parametrize("pack", [gzip.compress, lambda log: tarred({"log": log})])
def test_what_comes_before_a_cut_is_read(tmp_path, pack):
    (tmp_path / "cut").write_bytes(pack(LOG)[:-300])
    tally = Tally()
    events = list(read_events(discover([tmp_path / "cut"])[0], None, tally))
    assert 200 < len(events) < 400
    assert any(cause.startswith(("cut off", "damaged")) for cause in tally.causes)


def test_nested_archives_are_read_repeatedly_and_nothing_is_extracted(tmp_path):
    inner = tarred({"../../auth.log.2.gz": gzip.compress(sshd().encode())})
    (tmp_path / "case.zip").write_bytes(zipped({"web/access.log": LOG, "host.tgz": inner}))
    inputs = discover([tmp_path])
    names = [input.path.removeprefix(f"{tmp_path}/case.zip/") for input in inputs]
    assert names == ["web/access.log", "host.tgz/../../auth.log.2.gz"]
    assert [len(list(read_events(input))) for input in inputs * 2] == [400, 1] * 2
    assert [path.name for path in tmp_path.iterdir()] == ["case.zip"]


def test_each_unusable_file_is_named_with_its_cause(tmp_path):
    files = {
        "a": LOG,
        "b": gzip.compress(LOG),
        "c": b"",
        "d": b"Dear diary\n",
        "e": bytes(range(256)) * 9,
        "f": b"\xd4\xc3\xb2\xa1....",
        "g": b"PK\x03\x04 and no more",
        "h": b"\x1f\x8b and no more",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "i").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "j")
    (tmp_path / "k").mkdir()
    inputs = discover([tmp_path, tmp_path / "gone"])
    expected = ["", "same content as", "empty", "Dear diary", "not text", "packet capture"]
    expected += ["damaged archive", "damaged", "already read", "a pipe", "missing"]
    assert [cause in i.problem for cause, i in zip(expected, inputs, strict=True)] == [True] * 11
    usable = {Path(i.path).name: i.format for i in inputs if i.kind != "unusable"}
    assert usable == {"a": "access-log", "d": "text"}
    assert discover([tmp_path / "k"])[0].problem == "the folder holds no files"


def test_a_workbook_is_not_taken_for_an_archive_of_logs(tmp_path):
    (problem,) = problems(tmp_path, zipped({"xl/workbook.xml": "<a/>", "xl/styles.xml": "<a/>"}))
    assert "save it as CSV" in problem


def test_an_encrypted_member_is_named(tmp_path):
    archive = bytearray(zipped({"log": LOG}))
    archive[archive.index(b"PK\x01\x02") + 8] |= 1
    assert "password" in problems(tmp_path, archive)[0]


@pytest.mark.parametrize("pack", [gzip.compress, lambda log: zipped({"a": gzip.compress(log)})])
def test_expansion_is_limited(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(_limits, "EXPANSION_FLOOR", 1 << 16)
    monkeypatch.setattr(_limits, "EXPANSION", 20)
    assert "unpack it first" in problems(tmp_path, pack(access().encode() * 9000))[-1]


def test_members_and_nesting_are_limited(tmp_path, monkeypatch):
    nested = LOG
    for _ in range(_limits.LAYERS + 1):
        nested = zipped({"inner": nested})
    assert "nested" in problems(tmp_path, nested)[0]
    monkeypatch.setattr(_limits, "MEMBERS", 2)
    assert "over 2 files" in problems(tmp_path, zipped(dict.fromkeys("abc", LOG)))[-1]


def test_a_long_line_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "LINE", 200)
    result = read(tmp_path, access() + access(path="/" * 900) + access())
    assert [event.record for event in result.events] == [1, 3]
    assert result.tally.causes == {"longer than 200 characters": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    text = sshd(message="Invalid user josé from 10.0.0.9").replace("\n", newline) * 3
    assert [e.user_name for e in read(tmp_path, text.encode(encoding)).events] == ["josé"] * 3


def test_a_guessed_encoding_is_stated_and_can_be_named(tmp_path):
    content = sshd(message="Invalid user иван from 10.0.0.9").encode("koi8-r")
    assert "--encoding" in read(tmp_path, content).tally.assumptions[0]
    assert read(tmp_path, content, encoding="koi8-r").events[0].user_name == "иван"


def test_utf_16_that_is_cut_in_a_character(tmp_path):
    assert read(tmp_path, (sshd() * 3).encode("utf-16")[:-3]).tally.records == 3


def test_the_zeros_that_a_crash_leaves(tmp_path):
    assert read(tmp_path, sshd() + "\0" * 500 + sshd()).tally.records == 2


@pytest.mark.parametrize("term", ["10.0.0.9", "2001:db8::9"])
def test_a_pivot_loses_nothing_that_mentions_its_term(tmp_path, term):
    input = read(tmp_path, access() + access("10.0.0.9") + access("2001:DB8:0::9")).input
    assert term in [event.source_ip for event in read_events(input, mentioning=[term])]
    assert [event.record for event in read_events(input, mentioning=["10.0.0.9"])] == [2]
