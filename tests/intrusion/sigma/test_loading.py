import shutil
import subprocess
import sys

import pytest

from moot import BadInput
from moot.apps.intrusion._sigma import load_rules
from tests.intrusion.sigma.support import windows, write_rule

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))
HEAD = "title: t\nlogsource: {product: windows}\n"


@pytest.fixture
def folder(tmp_path):
    tags = ["attack.lateral_movement", "attack.t1021.002", "attack.s0029", "cve.2020-1472"]
    write_rule(tmp_path / "rules", "good", {"A": "a"}, author="Rule Writer", tags=tags, date="May")
    return tmp_path / "rules"


@pytest.mark.parametrize("packing", ["", "zip", "gztar"])
def test_a_match_carries_its_author_level_and_attack_tags(tmp_path, folder, packing):
    (folder / ".github").mkdir()
    (folder / ".github/ci.yml").write_text("on: push")
    (folder / "README.md").write_text("Rules")
    path = shutil.make_archive(tmp_path / "pack", packing, folder) if packing else folder
    rules = load_rules(path, cache=tmp_path)
    (rule,) = rules.match(windows(A="a"))
    assert (rule.author, rule.level, rule.path) == ("Rule Writer", "high", f"{path}/good.yml")
    assert (rule.tactics, rule.techniques) == (("lateral-movement",), ("T1021.002",))
    assert rules.unusable == ()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        ("a: [", "bad YAML"),
        ("- a list", "not a Sigma rule"),
        ("a: !!python/name:os.getcwd", "bad YAML"),
        (LAUGHS, "values"),
        ("[" * 500, "nested"),
        ("title: t\ncorrelation: {type: event_count}", "correlation"),
        (HEAD + "status: deprecated", "deprecated"),
        (HEAD + "detection: {a: {A: b}, condition: missing}", "missing"),
        (HEAD + "detection: {a: {A: b}, condition: a | count() > 5}", "pipe"),
        (HEAD + "detection: {a: {A|odd: b}, condition: a}", "odd"),
        (HEAD + "detection: {a: {A|re: '(?=b)'}, condition: a}", "(?="),
        (HEAD + "detection: {a: {A|expand: '%admins%'}, condition: a}", "placeholder"),
        (HEAD + "detection: 7", "detection"),
        ("title: t\nlogsource: {product: zoom}\ndetection: {a: [b], condition: a}", "source zoom"),
        (HEAD.replace(": t", ": good") + "detection: {a: [b], condition: a}", "same id"),
    ],
    ids=lambda value: value[-20:],
)
def test_an_unusable_rule_is_reported_cold_and_warm(tmp_path, folder, text, reason):
    (folder / "odd.yml").write_text(text)
    for _ in range(2):
        rules = load_rules(folder, cache=tmp_path)
        (unusable,) = rules.unusable
        assert (len(rules.rules), unusable.path) == (1, str(folder / "odd.yml"))
        assert reason in unusable.reason


def test_no_rules_is_an_error(tmp_path):
    with pytest.raises(BadInput, match="no such file"):
        load_rules(tmp_path / "gone", cache=tmp_path)
    with pytest.raises(BadInput, match="No usable Sigma rule"):
        load_rules(tmp_path, cache=tmp_path)


def test_a_warm_start_needs_no_pysigma(tmp_path, folder):
    load_rules(folder, cache=tmp_path / "cache")
    moved = folder.rename(tmp_path / "moved")
    script = (
        "import sys; sys.modules['sigma'] = None\n"
        "from moot.apps.intrusion._sigma import load_rules\n"
        "print(load_rules(sys.argv[1], cache=sys.argv[2]).rules[0].path)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, moved, tmp_path / "cache"])
    assert output.decode().strip() == str(moved / "good.yml")


def test_the_cache_never_changes_a_result(tmp_path, folder):
    cache = tmp_path / "cache"
    load_rules(folder, cache=cache)
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"Rule Writer", b"Someone Else"))
    assert load_rules(folder, cache=cache).rules[0].author == "Rule Writer"
    write_rule(folder, "good", {"A": "b"})
    assert load_rules(folder, cache=cache).match(windows(A="b"))
    assert load_rules(folder, cache=entry / "not a folder").match(windows(A="b"))
