"""`moot serve` in a process of its own, and Chromium. The benchmark uses them too."""

import json
import shutil
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from playwright.async_api import async_playwright

from tests.forks import start_module
from tests.servers import HOST, NotInstalled, free_port

MOOT = [sys.executable, "-m", "moot"]
B = "/v1/boards/default"
PEOPLE = {
    "hana": {"role": "human"},
    "ivan": {"role": "human"},
    "ada": {"role": "agent", "writes": ["*"]},
    "bob": {"role": "agent", "writes": ["*"]},
    "scout": {"role": "agent", "writes": ["Evidence"], "boards": ["default"]},
    "rita": {"role": "reader"},
    "nemo": {"role": "reader", "boards": ["case-*"]},
}


def token(name):
    return f"the-token-of-{name}-0000"


def bearer(name):
    return {"authorization": f"Bearer {token(name)}"} if name else {}


def evidence(summary, **more):
    value = {"kind": "log", "summary": summary, "at": "2030-01-01T09:00:00Z"}
    return {"type": "Evidence", "value": value, **more}


class Serving:
    """Keeps its port and its board across restarts."""

    def __init__(self, folder: Path, store=None):
        self.board, self.log = store or str(folder / "board.db"), folder / "server.log"
        self.port, self._tokens = free_port(), folder / "tokens.toml"
        self.url = f"http://{HOST}:{self.port}"
        lines = []
        for name, fields in PEOPLE.items():
            lines += [f"[{name}]", f'token = "{token(name)}"']
            lines += [f"{key} = {json.dumps(value)}" for key, value in fields.items()]
        self._tokens.write_text("\n".join(lines))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        options = ["--board", self.board, "--port", str(self.port), "--tokens", str(self._tokens)]
        (said := self.log.with_suffix(".out")).write_text("")
        self.process = start_module(["moot", "serve", *options], outputs=(said, self.log))
        while self.url not in said.read_text():
            assert self.process.is_alive(), self.log.read_text()
            time.sleep(0.01)

    def stop(self, *, crash=False):
        self.process.kill() if crash else self.process.terminate()
        self.process.join()

    def client(self, name):
        limits = httpx.Limits(max_connections=None)
        return httpx.AsyncClient(
            base_url=self.url, headers=bearer(name), timeout=120, limits=limits, trust_env=False
        )


@asynccontextmanager
async def chromium():
    # The full browser spends three times as long on its own windows as on a test's page.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if program is None:
        raise NotInstalled("Chromium is missing. Run: sudo apt-get install chromium-headless-shell")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


async def events(response):
    """Give each complete server-sent event as a dict of its fields."""
    event = {}
    async for line in response.aiter_lines():
        name, _, value = line.partition(": ")
        if name:
            event[name] = value
        elif not line and event:
            yield event
            event = {}
