"""Sweep the calls in flight from 1 to 16, against a model that limits its rate.

By default the model is a stand-in on loopback. With --model it is your own, and you pay for it.
"""

import argparse
import asyncio
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai import AsyncOpenAI
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from moot import Board, Eager, Fact
from moot.llm import model_source

LEVELS = (1, 2, 4, 8, 12, 16)
LATENCY, RATE = 0.25, 30
"""The stand-in takes so many seconds for a reply, and admits so many requests each second."""


class Remark(Fact):
    text: str


class Tone(Fact):
    friendly: bool


class StandIn(BaseHTTPRequestHandler):
    """Speaks just enough of OpenAI's chat API."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    seen: Counter[int] = Counter()
    lock = threading.Lock()

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        second, past = divmod(time.monotonic(), 1)
        with self.lock:
            self.seen[int(second)] += 1
            admitted = self.seen[int(second)] <= RATE
        if not admitted:
            self._reply(429, {"error": {"message": "Slow down."}}, wait=1 - past)
            return
        time.sleep(LATENCY)
        message = {"role": "assistant", "content": '{"friendly": true}'}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "stand-in"}
        self._reply(200, reply | {"choices": [choice]})

    def _reply(self, status: int, body: object, wait: float = 0) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        if wait:
            self.send_header("retry-after", f"{wait:.3f}")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None: ...


@contextmanager
def stand_in() -> Iterator[Model]:
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        client = AsyncOpenAI(base_url=url, api_key="unused", max_retries=0)
        yield OpenAIChatModel("stand-in", provider=OpenAIProvider(openai_client=client))
        server.shutdown()


async def sweep(model: Model | str, mode: str, jobs: int) -> None:
    print("| In flight | Replies a second | Calls tried again | Left undone |\n|--:|--:|--:|--:|")
    for level in LEVELS:
        judge = model_source(
            model,
            watches=Remark,
            output=Tone,
            instructions="Say whether the remark is friendly.",
            mode=mode,
            concurrency=level,
        )
        async with Board() as board:
            await board.post_many(Remark(text=f"Thanks for parcel {n}!") for n in range(jobs))
            began = time.perf_counter()
            result = await board.run(judge, control=Eager(level))
            seconds, done = time.perf_counter() - began, board.view().count(Tone)
        if not done:
            raise SystemExit(result.failures[0].error)
        print(f"| {level} | {done / seconds:.1f} | {result.activations - jobs} | {jobs - done} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a pydantic-ai name: PROVIDER:NAME")
    parser.add_argument("--mode", choices=["tool", "native", "prompted"], default="native")
    parser.add_argument("--jobs", type=int, default=160, help="calls at each level")
    options = parser.parse_args()
    with nullcontext(options.model) if options.model else stand_in() as model:
        asyncio.run(sweep(model, options.mode, options.jobs))


if __name__ == "__main__":
    main()
