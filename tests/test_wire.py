"""The CLI, the HTTP API and MCP read and write the same JSON in the same way."""

import asyncio
import json
import sys
from decimal import Decimal

import httpx
import pytest
from pydantic import BaseModel

from moot import Board, Fact
from moot.server import Credential, Server
from tests.server.serving import B, bearer, token

DIGITS = "12345678901234567890.123456789"
BILL = f'{{"total": {DIGITS}, "fee": 2.50, "rate": 0.1, "lines": [{{"amount": {DIGITS}}}]}}'


class Line(BaseModel):
    amount: Decimal


class Bill(Fact):
    total: Decimal
    fee: Decimal = Decimal(0)
    rate: float = 0
    lines: list[Line] = []


async def start(*words):
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", "moot", *words, stdin=pipe, stdout=pipe, stderr=pipe
    )


async def command(*words):
    out, err = await (await start(*words)).communicate()
    return (out + err).decode()


async def request(url, method, path, body=None):
    async with Server(url, {token("ada"): Credential("ada", "agent", "*")}) as server:
        headers = bearer("ada") | {"content-type": "application/json"}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(server)) as client:
            address = f"http://localhost{B}{path}"
            return await client.request(method, address, content=body, headers=headers)


async def post_by_cli(url, kind, value):
    return await command("post", kind, value, "--board", url)


async def post_by_http(url, kind, value):
    return (await request(url, "POST", "/entries", f'{{"type": "{kind}", "value": {value}}}')).text


def rpc(method, params):
    """Write JSON-RPC by hand, because the SDK's client would round the numbers itself."""
    return f'{{"jsonrpc": "2.0", "id": 1, "method": "{method}", "params": {{{params}}}}}\n'


def call_of_post(kind, value):
    return rpc("tools/call", f'"name": "post", "arguments": {{"type": "{kind}", "value": {value}}}')


async def post_by_mcp(url, kind, value):
    server = await start("mcp", "--board", url)
    hello = '"protocolVersion": "2025-06-18", "capabilities": {}, '
    hello += '"clientInfo": {"name": "test", "version": "1"}'
    for message in rpc("initialize", hello), call_of_post(kind, value):
        server.stdin.write(message.encode())
        answer = await server.stdout.readline()
    await server.communicate(b"")
    return answer.decode()


async def post_by_mcp_over_http(url, kind, value):
    server = await start("mcp", "--board", url, "--port", "0", "--agent", "ada")
    try:
        address, key = [(await server.stdout.readline()).decode().split()[-1] for _ in range(2)]
        headers = {
            "authorization": f"Bearer {key}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
        }
        async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=60) as client:
            return (await client.post(address, content=call_of_post(kind, value))).text
    finally:
        server.terminate()
        await server.communicate()


@pytest.fixture
async def board(tmp_path):
    async with Board(tmp_path / "b.db") as opened:
        await opened.post(Bill(total=1))
        yield opened


@pytest.fixture
def url(board, tmp_path):
    return str(tmp_path / "b.db")


every_interface = pytest.mark.parametrize(
    "post", [post_by_cli, post_by_http, post_by_mcp, post_by_mcp_over_http]
)


@every_interface
async def test_a_decimal_keeps_every_digit_and_a_type_any_case(board, url, post):
    said = await post(url, "bill", BILL)
    bill = (await board.refresh()).latest(Bill).value
    assert (str(bill.total), str(bill.fee), bill.rate) == (DIGITS, "2.50", 0.1), said
    assert str(bill.lines[0].amount) == DIGITS


@every_interface
@pytest.mark.parametrize(
    ("kind", "value", "problem"),
    [
        ("Bil", '{"total": 1}', "Did you mean Bill?"),
        ("Bill", '{"total": 1, "total": 2}', "is there twice"),
        ("Bill", '{"total": 2, "rate": "high"}', "rate: "),
    ],
)
async def test_a_mistake_gets_the_same_message(board, url, post, kind, value, problem):
    assert problem in await post(url, kind, value)
    assert (await board.refresh()).count(Bill) == 1


async def test_an_entry_has_one_json_form(board, url):
    entry = board.view().latest(Bill)
    [shown] = json.loads(await command("show", "Bill", "--board", url, "--format", "json"))
    assert shown == (await request(url, "GET", f"/entries/{entry.id}")).json()
