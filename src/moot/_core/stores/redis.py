"""Boards in Redis: a stream for each log, a hash for its values, and pub/sub for wake-ups."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from moot._core.errors import BadInput
from moot._extras import needs_extra

with needs_extra("redis"):
    from redis import exceptions
    from redis.asyncio import Redis
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff

    from moot._core.stores.port import SUMMARY, SummaryRow
    from moot._core.stores.remote import READ_BYTES, RemoteStore, logger, slug, to_bytes, to_name

# The index of boards. Its keys all start with the namespace's hash tag, so they lie together.
# `names` and each `label:...` are sorted sets in which every score is 0, which orders them by name.
_INDEX = """
    local prefix, name, slug = ARGV[1], ARGV[2], ARGV[3]
    local log, values = KEYS[1], KEYS[2]

    local function head()
        local last = redis.call('XREVRANGE', log, '+', '-', 'COUNT', 1)[1]
        return last and last[1] or '0-0'
    end

    local function file_under(label)
        local old = redis.call('HGET', prefix .. ':label_of', name)
        if old == label then return end
        if old then
            redis.call('ZREM', prefix .. ':label:' .. old, name)
            redis.call('ZREM', prefix .. ':due', name)
            if redis.call('EXISTS', prefix .. ':label:' .. old) == 0 then
                redis.call('SREM', prefix .. ':labels', old)
            end
        end
        if label then
            redis.call('HSET', prefix .. ':label_of', name, label)
            redis.call('ZADD', prefix .. ':label:' .. label, 0, name)
            redis.call('SADD', prefix .. ':labels', label)
        end
    end

    local function enter()
        redis.call('SADD', prefix .. ':boards', name)
        redis.call('ZADD', prefix .. ':names', 0, name)
        if slug ~= name then redis.call('HSET', prefix .. ':name_of', slug, name) end
    end
"""
# A record's stream id is "position-0". XADD alone would accept a gap, so the head is compared.
# Scripts do not roll back: nothing after the first write may fail, hence pcall for the wake-up.
_APPEND = """
    local last, id, record, channel, news = unpack(ARGV, 4, 8)
    if head() ~= last then return 0 end
    redis.call('XADD', log, id, 'r', record)
    for at = 9, #ARGV, 2 do redis.call('HSET', values, ARGV[at], ARGV[at + 1]) end
    if last == '0-0' then enter() end
    file_under('')
    redis.pcall('PUBLISH', channel, news)
    return 1
"""
_PUT_SUMMARY = f"""
    local last, label, due, summary = unpack(ARGV, 4, 7)
    if last == '0-0' or head() ~= last then return 0 end
    redis.call('HSET', values, '{SUMMARY}', summary)
    file_under(label)
    if due == '' then redis.call('ZREM', prefix .. ':due', name)
    else redis.call('ZADD', prefix .. ':due', due, name) end
    return 1
"""
_ENTER = """
    if head() ~= '0-0' and not redis.call('ZSCORE', prefix .. ':names', name) then
        enter()
        file_under('')
    end
"""
_DROP = """
    redis.call('UNLINK', log, values)
    file_under(false)
    redis.call('HDEL', prefix .. ':label_of', name)
    redis.call('HDEL', prefix .. ':name_of', slug)
    redis.call('ZREM', prefix .. ':names', name)
    redis.call('SREM', prefix .. ':boards', name)
"""
_SUMMARIES = f"""
    local found = {{}}
    for at = 1, #KEYS, 2 do
        local last = redis.call('XREVRANGE', KEYS[at], '+', '-', 'COUNT', 1)[1]
        found[at] = last and last[1] or '0-0'
        found[at + 1] = redis.call('HGET', KEYS[at + 1], '{SUMMARY}')
    end
    return found
"""
# XRANGE can bound a count, but not a size.
_READ = """
    local start, left, room, found = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), {}
    while left > 0 and room > 0 do
        local page = redis.call('XRANGE', KEYS[1], '(' .. start, '+', 'COUNT', math.min(left, 16))
        for _, entry in ipairs(page) do
            start, left, room = entry[1], left - 1, room - #entry[2][2]
            found[#found + 1] = start
            found[#found + 1] = entry[2][2]
        end
        if #page < 16 then break end
    end
    return found
"""
_HEAD = """
    local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
    return last and last[1] or '0-0'
"""

_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_PASSING = re.compile(
    r"MISCONF|BUSY|MASTERDOWN|NOREPLICAS|OOM|maxmemory|read only|link with master", re.I
)


def _position(stream_id: bytes) -> int:
    return int(stream_id.partition(b"-")[0])


class RedisStore(RemoteStore):
    """Keeps boards under keys that start with the URL's `{namespace}`."""

    _driver_error = exceptions.RedisError

    def __init__(self, url: str) -> None:
        super().__init__(url)
        address = self._address
        address.allow_only(*(_TLS_OPTIONS if address.scheme == "rediss" else ()))
        if "," in address.hosts or not re.fullmatch(r"/?[0-9]*/?", address.path):
            raise BadInput(f"{address} should name one host, and its database by number.")
        if address.options:  # The driver would find a bad file only on connecting.
            address.tls_context(*_TLS_OPTIONS)
        tls: dict[str, Any] = address.options
        self._client = Redis.from_url(
            str(address),
            username=address.user or None,
            password=address.password or None,
            protocol=2,
            socket_timeout=None,
            socket_keepalive=True,
            retry=Retry(NoBackoff(), 0),  # Sent twice, an append that won would report a loss.
            **tls,
        )
        # The hash tag keeps a script's keys together behind a sharding proxy.
        self._prefix = f"{{{address.namespace}}}"
        self._names = f"{self._prefix}:boards"
        # Channels are shared by all of a server's databases.
        self._channel = f"{self._prefix}:appends:{int(address.path.strip('/') or 0)}"
        self._append = self._client.register_script(_INDEX + _APPEND)
        self._put_summary = self._client.register_script(_INDEX + _PUT_SUMMARY)
        self._enter = self._client.register_script(_INDEX + _ENTER)
        self._drop = self._client.register_script(_INDEX + _DROP)
        self._read = self._client.register_script(_READ)
        self._head = self._client.register_script(_HEAD)
        self._summaries = self._client.register_script(_SUMMARIES)
        self._examined = False
        """Whether the server's settings have been judged since a connection last failed."""

    def _log(self, board: str) -> str:
        return f"{self._prefix}:log:{slug(board)}"

    def _values(self, board: str) -> str:
        return f"{self._prefix}:values:{slug(board)}"

    def _on(self, board: str, script: Any, *args: object) -> Callable[[], Awaitable[Any]]:
        """Prepare a call of a script that starts with `_INDEX`."""
        keys = self._log(board), self._values(board)
        return partial(script, keys, (self._prefix, to_bytes(board), slug(board), *args))

    async def append(self, board: str, position: int, record: bytes) -> bool:
        return await self._add(board, position, record, {})

    async def create(self, board: str, record: bytes, values: Mapping[str, bytes]) -> bool:
        return await self._add(board, 1, record, values)

    async def _add(
        self, board: str, position: int, record: bytes, values: Mapping[str, bytes]
    ) -> bool:
        if not self._examined:  # The address may lead to another server now.
            await self._call_once(self._examine)
        args = f"{position - 1}-0", f"{position}-0", record
        news = self._channel, f"{slug(board)} {position}"
        pairs = (part for key, value in values.items() for part in (to_bytes(key), value))
        seconds = self._address.timeout * (1 + sum(map(len, values.values())) / READ_BYTES)
        adding = self._on(board, self._append, *args, *news, *pairs)
        return bool(await self._call_once(adding, seconds))

    async def read(self, board: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        args = f"{after}-0", limit, READ_BYTES
        found = await self._call(partial(self._read, [self._log(board)], args))
        return list(zip(map(_position, found[::2]), found[1::2], strict=True))

    async def head(self, board: str) -> int:
        return _position(await self._call(partial(self._head, [self._log(board)])))

    async def trim(self, board: str, before: int) -> None:
        await self._command("XTRIM", self._log(board), "MINID", f"{before}-0")

    async def put(self, board: str, key: str, value: bytes | None) -> None:
        if value is None:
            await self._command("HDEL", self._values(board), to_bytes(key))
        else:
            await self._command("HSET", self._values(board), to_bytes(key), value)

    async def get(self, board: str, key: str) -> bytes | None:
        value: bytes | None = await self._command("HGET", self._values(board), to_bytes(key))
        return value

    async def boards(self) -> list[str]:
        return sorted(map(to_name, await self._command("SMEMBERS", self._names)))

    async def drop(self, board: str) -> None:
        await self._call(self._on(board, self._drop))

    async def put_summary(
        self, board: str, head: int, label: str, due: int | None, summary: bytes
    ) -> bool:
        args = f"{head}-0", label, "" if due is None else due, summary
        return bool(await self._call(self._on(board, self._put_summary, *args)))

    async def summaries(
        self, start: str, limit: int, *, label: str | None = None, due: int | None = None
    ) -> list[SummaryRow]:
        first = to_bytes(start)
        if due is None:
            key = f"{self._prefix}:{'names' if label is None else f'label:{label}'}"
            found = await self._command("ZRANGEBYLEX", key, b"[" + first, "+", "LIMIT", 0, limit)
        else:
            found = await self._command("ZRANGEBYSCORE", f"{self._prefix}:due", "-inf", due)
            found = sorted(name for name in found if name >= first)[:limit]
        names = list(map(to_name, found))
        keys = [key for name in names for key in (self._log(name), self._values(name))]
        found = await self._call(partial(self._summaries, keys)) if keys else []
        return list(map(SummaryRow, names, map(_position, found[::2]), found[1::2]))

    async def labels(self) -> list[str]:
        return sorted(map(to_name, await self._command("SMEMBERS", f"{self._prefix}:labels")))

    async def _hashed_name(self, hashed: str) -> str | None:
        name = await self._command("HGET", f"{self._prefix}:name_of", hashed)
        return name and to_name(name)

    async def _command(self, *words: str | bytes | int) -> Any:
        return await self._call(partial(self._client.execute_command, *words))

    async def open(self) -> None:
        await super().open()
        # The first release kept only the set of names.
        indexed = await self._command("ZCARD", f"{self._prefix}:names")
        if indexed < await self._command("SCARD", self._names):
            for board in await self.boards():
                await self._call(self._on(board, self._enter))

    async def _prepare(self) -> None:
        await self._examine(opening=True)
        await self._head([self._log("default")])  # Fails here if scripts are not allowed.

    async def _examine(self, *, opening: bool = False) -> None:
        # Hosted services and access lists often withhold INFO and CONFIG.
        info: dict[Any, Any] = {}
        with suppress(exceptions.ResponseError):
            info |= await self._client.info()
            info |= await self._client.config_get("*appendfsync*")
        if re.match(r"[0-5]\.|6\.0", str(info.get("redis_version"))):
            raise self._unusable(f"it runs Redis {info['redis_version']}. Moot needs 6.2 or later.")
        if info.get("cluster_enabled"):
            raise self._unusable("it is a Redis Cluster node. Use a server with cluster mode off.")
        if info.get("role") == "slave":
            explain = self._unusable if opening else self._unavailable
            await self._reconnect()
            raise explain("it is a read-only replica. Connect to the primary.")
        risks = []
        if info.get("aof_enabled") == 0:
            risks.append("persistence is off. Set appendonly yes and appendfsync always.")
        elif info.get("appendfsync", "always") != "always":
            risks.append(f"appendfsync is {info['appendfsync']}. Set it to always.")
        elif info.get("no-appendfsync-on-rewrite") == "yes":
            risks.append("no-appendfsync-on-rewrite is yes. Set it to no.")
        if info.get("maxmemory") and info["maxmemory_policy"].startswith("allkeys"):
            risks.append("eviction can delete a board. Set maxmemory-policy noeviction.")
        self._judge(risks)
        if opening and not risks and "appendfsync" not in info:
            logger.warning(
                "The store at %s withholds its settings, so Moot cannot tell whether it keeps what "
                "it acknowledges. It needs appendonly yes and appendfsync always.",
                self._address,
            )
        self._examined = True

    async def _reconnect(self) -> None:
        self._examined = False
        with suppress(exceptions.RedisError, OSError):
            async with asyncio.timeout(1):
                await self._client.connection_pool.disconnect(inuse_connections=False)

    async def _disconnect(self) -> None:
        await self._client.connection_pool.disconnect()

    async def _subscribe(self) -> Callable[[], Awaitable[None]]:
        channel: Any = self._client.pubsub()
        try:
            await channel.subscribe(self._channel)
            await channel.get_message(timeout=None)  # The confirmation, or a refusal.
        except BaseException:
            await channel.aclose()
            raise

        async def hear() -> None:
            async with channel:
                async for message in channel.listen():
                    if message["type"] != "message":  # The driver subscribed again by itself.
                        return
                    self._hear(message["data"].decode(errors="replace"))

        return hear

    def _may_pass(self, error: Exception) -> bool:
        if isinstance(error, exceptions.AuthenticationError) or "certificate" in str(error):
            return False
        broken = exceptions.ConnectionError, exceptions.TimeoutError, OSError
        return isinstance(error, broken) or bool(_PASSING.search(str(error)))
