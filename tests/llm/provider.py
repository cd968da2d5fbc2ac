"""A stand-in on loopback for OpenAI's Responses and Chat Completions, and Anthropic's Messages.

It answers by a policy, whole or as a stream, and refuses a conversation that the real service
would: one in which a tool call lacks its result, or a result lacks its call.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.servers import HOST

_numbers = count(1)


@dataclass
class Chat:
    """A request, in neither provider's spelling."""

    system: str = ""
    messages: list[tuple[str, str]] = field(default_factory=list)
    """Each role ("user", "assistant" or "tool") with its text."""
    calls: list[str] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)

    def texts(self, role):
        return [text for said, text in self.messages if said == role]


@dataclass
class Call:
    name: str
    arguments: dict
    id: str = field(default_factory=lambda: f"call_{next(_numbers)}")


@dataclass
class Broken:
    """A stream that ends after this text, with none of its closing events."""

    text: str
    cleanly: bool = True
    """The HTTP body is whole, as when a proxy gives up."""
    error: bool = False
    """Its last event reports a server error."""


def _text(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def _pieces(text):
    return re.findall(r"\s*\S+", text)


def _event(name, data):
    return f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n"


class OpenAI:
    @staticmethod
    def read(body):
        chat = Chat()
        for message in body["messages"]:
            role, text = message["role"], _text(message.get("content"))
            if role in ("system", "developer"):
                chat.system += text
            elif text or role == "tool":
                chat.messages.append((role, text))
            chat.calls += (call["id"] for call in message.get("tool_calls") or ())
            chat.answered += [message["tool_call_id"]] if role == "tool" else []
        return chat

    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}

    @classmethod
    def whole(cls, model, text, calls):
        message = {"role": "assistant", "content": text or None}
        if calls:
            message["tool_calls"] = [cls._call(call, json.dumps(call.arguments)) for call in calls]
        choice = {"index": 0, "message": message, "finish_reason": cls._reason(calls)}
        return cls._head(model, "chat.completion") | {"choices": [choice], "usage": cls.usage}

    @classmethod
    def events(cls, model, text, calls):
        """Return the events of the content, and the closing ones."""
        head = cls._head(model, "chat.completion.chunk")

        def chunk(delta, reason=None):
            return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

        deltas = [{"role": "assistant", "content": ""}, *({"content": p} for p in _pieces(text))]
        for index, call in enumerate(calls):
            deltas.append({"tool_calls": [{"index": index, **cls._call(call, "")}]})
            for piece in _pieces(json.dumps(call.arguments)):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        closing = [chunk({}, cls._reason(calls)), head | {"choices": [], "usage": cls.usage}]
        lines = [
            [f"data: {json.dumps(c)}\n\n" for c in some] for some in (map(chunk, deltas), closing)
        ]
        return lines[0], [*lines[1], "data: [DONE]\n\n"]

    @staticmethod
    def error(status, message):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}

    @classmethod
    def failure(cls, model):
        return f"data: {json.dumps(cls.error(500, 'Sorry.'))}\n\n"

    @staticmethod
    def _head(model, kind):
        return {"id": f"chatcmpl-{next(_numbers)}", "object": kind, "created": 1, "model": model}

    @staticmethod
    def _call(call, arguments):
        function = {"name": call.name, "arguments": arguments}
        return {"id": call.id, "type": "function", "function": function}

    @staticmethod
    def _reason(calls):
        return "tool_calls" if calls else "stop"


class Responses:
    error = OpenAI.error

    @staticmethod
    def read(body):
        chat = Chat(body.get("instructions") or "")
        for item in body["input"]:
            if item.get("type") == "function_call":
                chat.calls.append(item["call_id"])
            elif item.get("type") == "function_call_output":
                chat.answered.append(item["call_id"])
                chat.messages.append(("tool", _text(item["output"])))
            elif item["role"] in ("system", "developer"):
                chat.system += _text(item["content"])
            else:
                chat.messages.append((item["role"], _text(item["content"])))
        return chat

    @staticmethod
    def whole(model, text, calls):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "role": "assistant", "content": content}] if text else []
        for call in calls:
            named = {"type": "function_call", "call_id": call.id, "name": call.name}
            output.append(named | {"arguments": json.dumps(call.arguments)})
        for item in output:
            item.update(id=f"{'fc' if calls else 'msg'}_{next(_numbers)}", status="completed")
        return {
            "id": f"resp_{next(_numbers)}",
            "object": "response",
            "created_at": 1,
            "model": model,
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": 100,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": 10,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 110,
            },
        }

    @classmethod
    def events(cls, model, text, calls):
        whole = cls.whole(model, text, calls)
        begun = {"response": whole | {"status": "in_progress", "output": [], "usage": None}}
        events = [("created", begun), ("in_progress", begun)]
        for index, item in enumerate(whole["output"]):
            empty = {"status": "in_progress"} | ({"arguments": ""} if calls else {"content": []})
            events.append(("output_item.added", {"output_index": index, "item": item | empty}))
            place = {"item_id": item["id"], "output_index": index}
            events += ((name, place | data) for name, data in cls._within(item))
            events.append(("output_item.done", {"output_index": index, "item": item}))
        events.append(("completed", {"response": whole}))
        lines = [
            _event(f"response.{name}", data | {"sequence_number": number})
            for number, (name, data) in enumerate(events)
        ]
        return lines[:-4], lines[-4:]

    @classmethod
    def failure(cls, model):
        error = {"code": "server_error", "message": "Sorry."}
        response = cls.whole(model, "", []) | {"status": "failed", "error": error, "usage": None}
        return _event("response.failed", {"response": response, "sequence_number": 99})

    @staticmethod
    def _within(item):
        if item["type"] == "function_call":
            for piece in _pieces(item["arguments"]):
                yield "function_call_arguments.delta", {"delta": piece}
            yield "function_call_arguments.done", {key: item[key] for key in ("name", "arguments")}
            return
        (part,), first = item["content"], {"content_index": 0}
        yield "content_part.added", first | {"part": part | {"text": ""}}
        for piece in _pieces(part["text"]):
            yield "output_text.delta", first | {"delta": piece, "logprobs": []}
        yield "output_text.done", first | {"text": part["text"], "logprobs": []}
        yield "content_part.done", first | {"part": part}


class Anthropic:
    @staticmethod
    def read(body):
        chat = Chat(_text(body.get("system")))
        for message in body["messages"]:
            content = message["content"]
            for block in (
                content if isinstance(content, list) else [{"type": "text", "text": content}]
            ):
                if block["type"] == "text":
                    chat.messages.append((message["role"], block["text"]))
                elif block["type"] == "tool_use":
                    chat.calls.append(block["id"])
                elif block["type"] == "tool_result":
                    chat.answered.append(block["tool_use_id"])
                    chat.messages.append(("tool", _text(block.get("content"))))
        return chat

    @staticmethod
    def whole(model, text, calls):
        content = [{"type": "text", "text": text}] if text else []
        content += (
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
            for call in calls
        )
        return {
            "id": f"msg_{next(_numbers)}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }

    @classmethod
    def events(cls, model, text, calls):
        whole = cls.whole(model, text, calls)
        empty = {"content": [], "stop_reason": None}
        empty["usage"] = {"input_tokens": 100, "output_tokens": 1}
        events = [("message_start", {"message": whole | empty})]
        for index, block in enumerate(whole["content"]):
            if block["type"] == "text":
                start = block | {"text": ""}
                deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(text)]
            else:
                start, pieces = block | {"input": {}}, _pieces(json.dumps(block["input"]))
                deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            events.append(("content_block_start", {"index": index, "content_block": start}))
            events += (("content_block_delta", {"index": index, "delta": one}) for one in deltas)
            events.append(("content_block_stop", {"index": index}))
        delta = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        events.append(("message_delta", {"delta": delta, "usage": {"output_tokens": 10}}))
        events.append(("message_stop", {}))
        lines = [_event(name, data) for name, data in events]
        return lines[:-3], lines[-3:]

    @staticmethod
    def failure(model):
        return _event("error", {"error": {"type": "overloaded_error", "message": "Overloaded"}})

    @staticmethod
    def error(status, message):
        kind = "api_error" if status >= 500 else "invalid_request_error"
        return {"type": "error", "error": {"type": kind, "message": message}}


_WIRES = {"/v1/responses": Responses, "/v1/chat/completions": OpenAI, "/v1/messages": Anthropic}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wire, provider = _WIRES[self.path.partition("?")[0]], self.server.provider
        chat = wire.read(body)
        if sorted(chat.calls) != sorted(chat.answered) or chat.messages[0][0] != "user":
            return self._send(400, wire.error(400, "The messages are not a valid conversation."))
        provider.chats.append(chat)
        reply = provider.policy(chat)
        if isinstance(reply, int):
            return self._send(reply, wire.error(reply, "Try again."))
        text, calls = (
            ("", reply) if isinstance(reply, list) else (getattr(reply, "text", reply), [])
        )
        if not body.get("stream"):
            return self._send(200, wire.whole(body["model"], text, calls))
        content, closing = wire.events(body["model"], text, calls)
        broken = isinstance(reply, Broken)
        content += [wire.failure(body["model"])] if broken and reply.error else []
        promised = content if broken and reply.cleanly else content + closing
        with suppress(ConnectionError):
            self._head(200, "text/event-stream", len("".join(promised)))
            for event in content if broken else promised:
                self.wfile.write(event.encode())
                provider.pace()
        return None

    def _send(self, status, body):
        with suppress(ConnectionError):
            self._head(status, "application/json", len(data := json.dumps(body)))
            self.wfile.write(data.encode())

    def _head(self, status, kind, length):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length))
        if status != 200:
            self.send_header("Retry-After", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Provider:
    """`policy(chat)` returns text, a list of `Call`, a `Broken`, or an HTTP status."""

    names = {name: f"{name}:stand-in" for name in ("openai", "openai-chat", "anthropic")}

    def __init__(self, policy=None):
        self.policy, self.pace, self.chats, self.port = policy, lambda: None, [], 0

    @property
    def environment(self):
        url = f"http://{HOST}:{self.port}"
        keys = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], "unused")
        return {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url, **keys}

    def start(self):
        """It keeps its port when it is started again."""
        self._server = ThreadingHTTPServer((HOST, self.port), _Handler)
        self._server.provider, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
