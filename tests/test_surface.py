import pytest

from tests.surface import RECORD, broken, manual, shown, surface


def test_every_promise_is_kept_and_recorded():
    promised, present = RECORD.read_text().splitlines(), surface()
    assert broken(promised, present) == []
    new = set(shown(present, manual())) - set(promised)
    assert new == set(), "The manual now shows these. To record them: python -m tests.surface"


def test_only_what_the_manual_shows_is_promised():
    kept = ["moot.Board", "moot.types.Why.grounds", "moot.types.Status.LIVE is 'live'"]
    freed = ["moot.Spare", "moot.Board.spare()", "moot.types.Why.post", "GET /v1/{board}/spare()"]
    calls = ["moot.Board.post async(fact, *, author=, spare=)", "moot why(id, *, --all=, --spare=)"]
    code = "Board(); post(x, author='a'); moot why --all; found.grounds; live"
    assert list(shown([*kept, *freed, *calls], code)) == [
        *kept,
        "moot.Board.post async(fact, *, author=)",
        "moot why(id, *, --all=)",
    ]


@pytest.mark.parametrize(
    ("now", "breaks"),
    [
        ("post(fact, author=, *, key=)", False),
        ("post(fact=, author=, key=, *, note=)", False),
        ("send(fact, author=, *, key=)", True),
        ("post async(fact, author=, *, key=)", True),
        ("post(fact, author=)", True),
        ("post(fact, author, *, key=)", True),
        ("post(fact, note=, author=, *, key=)", True),
        ("post(fact, *, author=, key=)", True),
        ("post(fact, author=, *, key=, note)", True),
    ],
)
def test_what_counts_as_a_break(now, breaks):
    assert bool(broken(["post(fact, author=, *, key=)"], [now])) == breaks
