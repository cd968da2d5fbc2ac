"""Who owns a domain, and which tables a statement reads."""

import pytest

from moot.apps.intrusion._detect.domains import registered_domain
from tests.intrusion.events import notes, query


@pytest.mark.parametrize(
    ("name", "owned"),
    [
        ("a.b.example.com", "example.com"),
        ("a.shop.com.tw", "shop.com.tw"),
        ("a.eve.duckdns.org", "eve.duckdns.org"),
        ("localhost", "localhost"),
    ],
)
def test_the_registered_domain(name, owned):
    assert registered_domain(name) == owned


@pytest.mark.parametrize(
    ("statement", "tables"),
    [
        ("SELECT extract(year FROM born) FROM crm.people", "crm.people"),
        ("/* from cache */ SELECT 'from x' FROM `people`", "people"),
        ("WITH recent AS (SELECT * FROM orders) SELECT * FROM recent", "orders"),
        ("SELECT * FROM people p JOIN cards c ON c.id = p.id", "people, cards"),
        ("COPY (TABLE people) TO STDOUT", "people"),
        ("SELECT FROM FROM (", "an unnamed table"),
    ],
)
def test_the_tables_of_a_bulk_read(statement, tables):
    details = [note.detail for note in notes(query(statement, rows=50_000))]
    assert any(detail.endswith(f"50,000 rows of {tables}") for detail in details)
