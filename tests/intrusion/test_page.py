"""The HTML report's records, and its path between hosts as a browser draws it."""

import asyncio
from contextlib import AsyncExitStack
from itertools import combinations

from tests.intrusion.cases import accepted, guesses, started, write
from tests.intrusion.commands import investigate
from tests.server.serving import chromium
from tests.servers import or_skip


def test_a_long_record_keeps_its_ends_and_what_is_quoted(tmp_path):
    line = f"cmd {'a ' * 30_000} vssadmin delete shadows /all {'b ' * 30_000}"
    page = investigate(write(tmp_path / "log", [started(line, Last="end")]), "--format", "html")
    record = page[page.rindex("@timestamp") :].partition("</pre>")[0]
    for kept in ("ws1", "vssadmin delete shadows /all", "end", "characters left out"):
        assert kept in record


async def test_long_names_do_not_overprint_and_hops_have_dates(tmp_path):
    hosts = [f"application-server-of-the-accounts-department-{n}" for n in range(5)]
    lines = [line for host in hosts for line in (*guesses(host=host), accepted(host=host))]
    request = (
        '198.51.100.7 - - [11/Mar/2025:12:00:30 +0000] "GET /?a=../../etc/passwd HTTP/1.1" 200 5'
    )
    logs = write(tmp_path / "auth.log", lines), write(tmp_path / "access.log", [request])
    html = await asyncio.to_thread(investigate, *logs, "--format", "html")
    async with AsyncExitStack() as stack:
        with or_skip():
            browser = await stack.enter_async_context(chromium())
        page = await browser.new_page()
        await page.set_content(html)
        boxes = [await place.bounding_box() for place in await page.locator(".place").all()]
        names = await page.locator(".place title").all_text_contents()
        dates = await page.locator("svg .when").all_text_contents()
    assert set(hosts) <= set(names)
    assert not any("access.log" in name for name in names)
    for left, right in combinations(sorted(boxes, key=lambda box: box["x"]), 2):
        assert left["x"] + left["width"] <= right["x"]
    assert {date[:10] for date in dates} == {"2025-03-11"}
