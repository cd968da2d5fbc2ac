"""From a URL to an open store. Boards in one event loop share a store, and so its connections."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from moot._core.errors import NoSuchBoard
from moot._core.stores import urls
from moot._core.stores.port import Store

Location = str | os.PathLike[str] | Store
"""Where boards are kept: a SQLite file's path, a store's URL, or a `Store`."""

PRIVATE_MEMORY = "memory://"


@dataclass
class _Shared:
    store: Store
    users: int = 0
    opened: bool = False
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)


_in_use: dict[tuple[asyncio.AbstractEventLoop, str | Path | Store], _Shared] = {}


def resolve(location: Location) -> str | Path | Store:
    """Give a store, a SQLite file or a server's URL, having touched none of them."""
    if isinstance(location, Store):
        return location
    target = urls.parse(location)
    return Store.at(target) if str(target).startswith(PRIVATE_MEMORY) else target


@asynccontextmanager
async def opened(target: str | Path | Store, *, create: bool = True) -> AsyncIterator[Store]:
    if isinstance(target, Path) and not create and not target.exists():  # noqa: ASYNC240
        raise NoSuchBoard(f"There is no board at {target}. Check the path.")
    key = (asyncio.get_running_loop(), target)
    if key not in _in_use:
        _in_use[key] = _Shared(target if isinstance(target, Store) else Store.at(target))
    shared = _in_use[key]
    shared.users += 1
    try:
        async with shared.opening:
            if not shared.opened:
                await shared.store.open()
                shared.opened = True
        yield shared.store
    finally:
        shared.users -= 1
        if not shared.users:
            del _in_use[key]
            if shared.opened:
                await shared.store.close()
