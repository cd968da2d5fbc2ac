import pytest

from moot.server._location import shown_location


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://ada:s3%40cret@a,b:5433/db", "postgresql://ada:PASSWORD@a,b:5433/db"),
        (
            "postgresql://ada@db/x?password=s3&timeout=2",
            "postgresql://ada@db/x?password=PASSWORD&timeout=2",
        ),
        ("rediss://:s3cret@cache/0", "rediss://:PASSWORD@cache/0"),
        ("nats://s3cret@bus", "nats://TOKEN@bus"),
    ],
)
def test_a_command_for_pasting_names_the_store_without_its_secret(given, shown):
    assert shown_location(given) == shown
