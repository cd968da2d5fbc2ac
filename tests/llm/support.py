"""Facts, a scripted model, and a scripted OpenAI-compatible server on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from inspect import isawaitable

from pydantic_ai import ModelResponse, RequestUsage, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from moot import Fact
from moot.types import Progress

KEY = "made-up-key-0123456789"


class Ticket(Fact):
    text: str


class Note(Fact):
    text: str
    weight: float = 1.0


class Label(Fact):
    name: str
    supports: tuple[str, ...] = ()


class Scripted(FunctionModel):
    """Gives its replies in order, and the last for ever. Each costs 100 + 10 tokens."""

    def __init__(self, *replies):
        super().__init__(self._reply, model_name="scripted")
        self.replies, self.calls, self.infos = replies, [], []

    @property
    def prompts(self):
        return [messages[0].parts[-1].content for messages in self.calls]

    async def _reply(self, messages, info):
        self.calls.append(list(messages))
        self.infos.append(info)
        reply = self.replies[min(len(self.calls), len(self.replies)) - 1]
        if callable(reply):
            reply = reply(self.prompts[-1], info)
            reply = await reply if isawaitable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, dict):
            tools = info.output_tools
            reply = ToolCallPart(tools[0].name, reply) if tools else TextPart(json.dumps(reply))
        return ModelResponse([reply], usage=RequestUsage(input_tokens=100, output_tokens=10))


def outage():
    return ModelHTTPError(503, "scripted", retry_after=0)


def results(messages):
    parts = (part for message in messages for part in message.parts)
    return [part.content for part in parts if isinstance(part, ToolReturnPart)]


def calling(*steps, answer=str, told=lambda turns: None):
    """Make a model that goes by how far the conversation is, and then answers with the results.

    A step is a list of (tool, arguments), or an error to raise the first time it gets there.
    """
    plan, errors = [], {}
    for step in steps:
        if isinstance(step, Exception):
            errors[len(plan)] = step
        else:
            plan.append(step)

    async def reply(messages, info):
        model.calls.append(list(messages))
        told(turns := sum(isinstance(message, ModelResponse) for message in messages))
        if error := errors.pop(turns, None):
            raise error
        final = [(info.output_tools[0].name, {"name": answer(results(messages) or [""])})]
        parts = [ToolCallPart(*call) for call in (plan[turns] if plan[turns:] else final)]
        return ModelResponse(parts, usage=RequestUsage(input_tokens=100, output_tokens=10))

    model = FunctionModel(reply, model_name="scripted")
    model.calls = []
    return model


def completion(content, finish="stop", usage=True, model="m", **message):
    choice = {"role": "assistant", "content": content and json.dumps(content), **message}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": model}
    body["choices"] = [{"index": 0, "finish_reason": finish, "message": choice}]
    if usage:
        body["usage"] = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return 200, body, {}


def refusal(status, code, message="no", **headers):
    return status, {"error": {"message": message, "type": "error", "code": code}}, headers


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        replies = self.server.replies
        reply = replies[min(len(self.server.requests), len(replies)) - 1]
        status, body, headers = reply(request) if callable(reply) else reply
        data = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def serving(*replies):
    """Serve the replies in order, and the last for ever."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.requests = replies, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        provider = OpenAIProvider(base_url=server.url, api_key=KEY)
        server.model = OpenAIChatModel("m", provider=provider)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


async def emitted(board, running):
    """Return the result of a run, and the values that its sources emitted."""
    feed, values = board.watch(), []
    result = await running
    end = await board.post(Note(text="The run is over."))
    async for event in feed:
        if isinstance(event, Progress):
            values.append(event.value)
        elif event.entry.id == end.id:
            return result, values
    raise AssertionError("The board closed.")


def as_label(text, turn):
    return Label(name=text)
