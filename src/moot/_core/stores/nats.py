"""Boards in NATS JetStream: a stream for each log, and one more for all their values.

Every read goes to a stream's leader, since a direct get may be answered by a replica that lags.
"""

import asyncio
import json
import re
from base64 import b64decode
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from moot._core.errors import BadInput, StoreError
from moot._core.stores.port import MAX_RECORD_BYTES
from moot._extras import needs_extra

with needs_extra("nats"):
    from nats import errors
    from nats.aio.msg import Msg

    from moot._core.stores.nats_link import TLS_OPTIONS, Link, Refusal, connect_options
    from moot._core.stores.remote import READ_BYTES, RemoteStore, slug, to_bytes, to_name

_Json = dict[str, Any]

_NO_MESSAGE, _NO_STREAM, _WRONG_SEQUENCE, _NOT_CLUSTERED = 10037, 10059, 10071, 10074
_STREAM_EXISTS, _OVERLAP, _NO_JETSTREAM, _STILL_IN_FLIGHT = 10058, 10065, 10039, 10164
_TOO_FEW_NODES, _NEEDS_MAX_BYTES, _OVER_STREAM_LIMIT = 10005, 10113, 10122
_SOUND_CLUSTER = (2, 10, 27)
"""The oldest server whose cluster is known to pass the fault campaign."""
_HEADER_BYTES = 1024
_READ_AHEAD = 16
_REFUSED = re.compile(r"authoriz|permissions|certificate|secure connection|invalid", re.I)

_KEEP_EVERYTHING = {
    "storage": "file",
    "retention": "limits",
    "max_age": 0,
    "max_msgs": -1,
    "max_bytes": -1,
    "max_msgs_per_subject": -1,
}
_LIMITS_THAT_REFUSE = ("max_msgs", "max_bytes")

# NATS has no transaction that spans a board's log and its values. So a drop or a creation first
# leaves a note, and whoever opens the store next clears up after one that never finished.
_NOTES = "=unfinished"
_DROPPING, _CREATING = b"drop", b"create"
_CREATION_SECONDS = 300.0
_ABANDONED_AFTER = timedelta(seconds=2 * _CREATION_SECONDS)


class NatsStore(RemoteStore):
    """Keeps boards in streams whose names and subjects start with the URL's `namespace`."""

    _driver_error = errors.Error

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._address.allow_only("replicas", "max_bytes", *TLS_OPTIONS)
        replicas = self._address.options.get("replicas", "3")
        if replicas not in ("1", "2", "3", "4", "5"):
            raise BadInput(f"The number of replicas should be from 1 to 5, not {replicas!r}.")
        self._replicas = int(replicas)
        max_bytes = self._address.options.get("max_bytes")
        if max_bytes is not None and not re.fullmatch(r"[1-9][0-9]{6,17}", max_bytes):
            raise BadInput(f"max_bytes should be a number, 1000000 or more, not {max_bytes!r}.")
        self._max_bytes = int(max_bytes or -1)
        self._options = connect_options(self._address)
        self._namespace = self._address.namespace
        self._values = f"{self._namespace}-values"
        self._link: Link | None = None
        self._connecting = asyncio.Lock()
        self._names: dict[str, str] = {}
        """The board in each stream that has records and was found to keep them."""

    def _log(self, board: str) -> str:
        return f"{self._namespace}-log-{slug(board)}"

    async def append(self, board: str, position: int, record: bytes) -> bool:
        return await self._call_once(partial(self._append, board, position, record))

    async def _append(self, board: str, position: int, record: bytes) -> bool:
        subject = f"{self._namespace}.log.{slug(board)}"
        headers = {"Nats-Expected-Last-Sequence": str(position - 1)}
        if position == 1:
            await self._create_log(board, subject)
            # Older servers take an expected sequence of 0 to mean "any".
            headers["Nats-Expected-Last-Subject-Sequence"] = "0"
        while True:
            try:
                ack = await (await self._connect()).request(subject, record, headers)
                break
            except Refusal as refusal:
                if refusal.code in (_WRONG_SEQUENCE, _STILL_IN_FLIGHT):
                    return False
                raise
            except errors.NoRespondersError:  # Nobody took it: no stream, or no leader yet.
                if await self._last_sequence(self._log(board)) != position - 1:
                    return False
                await asyncio.sleep(0.05)
        if ack["seq"] != position:
            raise self._unusable(f"it stored record {position} of {board!r} at {ack['seq']}.")
        return True

    async def read(self, board: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        if self._log(board) not in self._names and not await self.head(board):
            return []
        records: list[tuple[int, bytes]] = []
        size, ahead = 0, 2
        while len(records) < limit and size < READ_BYTES:
            ahead = min(ahead, _READ_AHEAD, limit - len(records))
            for found in await self._call(partial(self._fetch, board, after + 1, ahead)):
                # Requests overlap with appends and trims, so only an unbroken run is kept.
                if found is None or (records and found[0] != after + 1):
                    return records
                records.append(found)
                after, size = found[0], size + len(found[1])
            ahead *= 2
        return records

    async def _fetch(self, board: str, start: int, count: int) -> list[tuple[int, bytes] | None]:
        """Give the first record at or past each of `count` positions."""
        subject = f"{self._namespace}.log.{slug(board)}"
        queries = ({"seq": seq, "next_by_subj": subject} for seq in range(start, start + count))
        return await asyncio.gather(*(self._message(self._log(board), query) for query in queries))

    async def head(self, board: str) -> int:
        return await self._call(partial(self._last_sequence, self._log(board)))

    async def trim(self, board: str, before: int) -> None:
        if before > 1:  # Given 0, a purge takes everything.
            await self._call(partial(self._find, f"PURGE.{self._log(board)}", {"seq": before}))

    async def put(self, board: str, key: str, value: bytes | None) -> None:
        await self._put(f"{slug(board)}.{slug(key)}", value)

    async def _put(self, tail: str, value: bytes | None) -> None:
        subject = f"{self._namespace}.value.{tail}"

        async def publish(value: bytes) -> None:
            await (await self._connect()).request(subject, value)

        if value is None:
            await self._call(partial(self._ask, f"PURGE.{self._values}", {"filter": subject}))
        else:
            await self._call(partial(publish, value))

    async def get(self, board: str, key: str) -> bytes | None:
        query = {"last_by_subj": f"{self._namespace}.value.{slug(board)}.{slug(key)}"}
        found = await self._call(partial(self._insist, f"MSG.GET.{self._values}", query))
        return _unpacked(found)[1] if found else None

    async def boards(self) -> list[str]:
        streams: list[str] = []
        while True:
            query = {"subject": f"{self._namespace}.log.*", "offset": len(streams)}
            page = await self._call(partial(self._ask, "NAMES", query))
            streams += page["streams"] or []
            if not page["streams"] or len(streams) >= page["total"]:
                break
        for stream in set(streams) - self._names.keys():
            if stream.startswith(f"{self._namespace}-log-"):
                await self._call(partial(self._last_sequence, stream))
        return sorted(self._names[stream] for stream in self._names.keys() & streams)

    async def _hashed_name(self, hashed: str) -> str | None:
        if (stream := f"{self._namespace}-log-{hashed}") not in self._names:
            await self._call(partial(self._last_sequence, stream))
        return self._names.get(stream)

    async def drop(self, board: str) -> None:
        await self._put(f"{_NOTES}.{slug(board)}", _DROPPING)
        await self._call(partial(self._find, f"DELETE.{self._log(board)}", {}))
        self._names.pop(self._log(board), None)
        await self._put(f"{slug(board)}.*", None)
        await self._put(f"{_NOTES}.{slug(board)}", None)

    async def create(self, board: str, record: bytes, values: Mapping[str, bytes]) -> bool:
        if not values:
            return await self.append(board, 1, record)
        await self._put(f"{_NOTES}.{slug(board)}", _CREATING)
        try:
            async with asyncio.timeout(_CREATION_SECONDS):
                won = await super().create(board, record, values)
        except TimeoutError:
            raise self._unavailable(f"a copy took over {_CREATION_SECONDS:g} s") from None
        await self._put(f"{_NOTES}.{slug(board)}", None)
        return won

    async def open(self) -> None:
        await super().open()
        with suppress(StoreError):  # A user who may only read leaves it to others.
            await self._clear_up()

    async def _clear_up(self) -> None:
        """Delete the values of boards whose drop or creation was interrupted."""
        query: _Json = {"seq": 1, "next_by_subj": f"{self._namespace}.value.{_NOTES}.*"}
        while found := await self._call(partial(self._find, f"MSG.GET.{self._values}", query)):
            name, (sequence, job) = found["message"]["subject"].split(".")[-1], _unpacked(found)
            age = datetime.now(UTC) - datetime.fromisoformat(found["message"]["time"])
            exists = await self._call(partial(self._last_sequence, f"{self._namespace}-log-{name}"))
            if age > _ABANDONED_AFTER or (job == _DROPPING and not exists):
                if not exists:
                    await self._put(f"{name}.*", None)
                await self._put(f"{_NOTES}.{name}", None)
            query["seq"] = sequence + 1

    async def _ask(self, verb: str, query: _Json) -> _Json:
        payload = json.dumps(query).encode() if query else b""
        return await (await self._connect()).request(f"$JS.API.STREAM.{verb}", payload)

    async def _find(self, verb: str, query: _Json) -> _Json | None:
        """Ask about a stream or a message that may not exist."""
        try:
            return await self._ask(verb, query)
        except Refusal as refusal:
            if refusal.code in (_NO_STREAM, _NO_MESSAGE):
                return None
            raise

    async def _message(self, stream: str, query: _Json) -> tuple[int, bytes] | None:
        answer = await self._find(f"MSG.GET.{stream}", query)
        return _unpacked(answer) if answer else None

    async def _insist(self, verb: str, query: _Json) -> _Json | None:
        """Ask again and again, since a stream that is electing a leader ignores questions."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._address.timeout / 4):
                    return await self._find(verb, query)

    async def _last_sequence(self, stream: str) -> int:
        info = await self._insist(f"INFO.{stream}", {})
        if info is None or not info["state"]["last_seq"]:
            return 0
        self._check_retention(info["config"], _KEEP_EVERYTHING)
        self._names[stream] = to_name(unquote_to_bytes(info["config"].get("description", "")))
        return int(info["state"]["last_seq"])

    def _check_retention(self, config: _Json, wanted: _Json) -> None:
        for setting, value in wanted.items():
            harmless = setting in _LIMITS_THAT_REFUSE and config["discard"] == "new"
            if config[setting] != value and not harmless:
                raise self._unusable(
                    f"the stream {config['name']} would discard data, since its {setting} is "
                    f"{config[setting]}. Set it to {value}."
                )

    async def _create_log(self, board: str, subject: str) -> None:
        appended = f"{self._namespace}.appended.{slug(board)}"
        config = _KEEP_EVERYTHING | {
            "subjects": [subject],
            "description": quote(to_bytes(board)),
            "republish": {"src": subject, "dest": appended, "headers_only": True},
        }
        await self._create(self._log(board), config)

    async def _create(self, stream: str, config: _Json) -> _Json:
        """Give a stream's settings, creating it if need be."""
        if info := await self._insist(f"INFO.{stream}", {}):
            return dict(info["config"])
        wanted = config | {"name": stream, "discard": "new", "num_replicas": self._replicas}
        wanted["max_bytes"] = self._max_bytes
        try:
            await self._insist(f"CREATE.{stream}", wanted)
        except Refusal as refusal:
            if refusal.code == _NOT_CLUSTERED and "replicas" not in self._address.options:
                self._replicas = 1
                return await self._create(stream, config)
            if refusal.code in (_NEEDS_MAX_BYTES, _OVER_STREAM_LIMIT):
                raise self._unusable(
                    f"{refusal}. Add ?max_bytes=100000000 to the URL, or another size that the "
                    "account allows. Each board reserves that much, and refuses writes past it."
                ) from None
            # Of two that create a stream at once, one may be told that it overlaps with itself.
            if refusal.code == _OVERLAP and (info := await self._insist(f"INFO.{stream}", {})):
                return dict(info["config"])
            if refusal.code != _STREAM_EXISTS:
                raise
        return wanted

    async def _connect(self) -> Link:
        async with self._connecting:
            if self._link is None or not self._link.client.is_connected:
                await self._disconnect()
                link = Link()
                await link.connect(self._options)
                self._link = link
            return self._link

    async def _prepare(self) -> None:
        needed = MAX_RECORD_BYTES + _HEADER_BYTES
        if (await self._connect()).client.max_payload < needed:
            raise self._unusable(f"its max_payload is too small. Set it to {needed} or more.")
        latest = _KEEP_EVERYTHING | {"max_msgs_per_subject": 1}
        subjects = {"subjects": [f"{self._namespace}.value.*.*"]}
        try:
            config = await self._create(self._values, latest | subjects)
        except errors.NoRespondersError:
            raise self._unavailable(
                "JetStream is not running. Start nats-server with -js."
            ) from None
        self._check_retention(config, latest)
        if "replicas" not in self._address.options:
            self._replicas = config["num_replicas"]
        version = (await self._connect()).client.connected_server_version
        if self._replicas > 1 and (version.major, version.minor, version.patch) < _SOUND_CLUSTER:
            self._judge(["an old cluster's replicas can diverge. Use NATS 2.10.27 or later."])

    async def _reconnect(self) -> None:
        """The one link is shared by every call, and is made again only once it has ended."""

    async def _disconnect(self) -> None:
        if self._link is not None:
            await self._link.close()

    async def _subscribe(self) -> Callable[[], Awaitable[None]]:
        async def on_append(message: Msg) -> None:
            position = (message.headers or {}).get("Nats-Sequence")
            self._hear(f"{message.subject.rpartition('.')[2]} {position}")

        async def hear() -> None:
            await link.ended.wait()

        # The server takes a connection's messages in order, so no later request outruns this.
        link = await self._connect()
        await link.client.subscribe(f"{self._namespace}.appended.*", cb=on_append)
        return hear

    def _may_pass(self, error: Exception) -> bool:
        if isinstance(error, Refusal):
            passing = error.status >= 500 or error.code == _TOO_FEW_NODES
            return passing and error.code not in (_NO_JETSTREAM, _NOT_CLUSTERED)
        return not _REFUSED.search(str(error))


def _unpacked(answer: _Json) -> tuple[int, bytes]:
    return answer["message"]["seq"], b64decode(answer["message"].get("data", ""))
