"""The server as an ASGI application."""

from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from typing import Any, Self

from moot import Board
from moot._extras import needs_extra
from moot.types import Location

from ._access import Credential, Tokens
from ._boards import Boards

Message = MutableMapping[str, Any]


class Server:
    """Serves the boards of a store, or one `Board` that you keep open.

    Run it with any ASGI server, or mount it in your own app. A mounted app gets no
    start-up or shutdown events, so put `async with server:` in your app's lifespan.

    `name` is the board that the dashboard opens first, in place of its home page. `hosts` are the
    names by which the server is reached, besides loopback, and `origins` are other sites whose
    pages may call it.
    """

    def __init__(
        self,
        board: Board | Location,
        tokens: Mapping[str, Credential],
        *,
        name: str = "default",
        hosts: Sequence[str] = (),
        origins: Sequence[str] = (),
    ) -> None:
        with needs_extra("server"):
            from ._http.app import build

        hosts, origins = ([one] if isinstance(one, str) else one for one in (hosts, origins))
        self._boards, self._users = Boards(board, name), 0
        self._app = build(self._boards, Tokens(tokens), hosts, origins, self)

    async def __call__(
        self,
        scope: Message,
        receive: Callable[[], Awaitable[Message]],
        send: Callable[[Message], Awaitable[None]],
    ) -> None:
        await self._app(scope, receive, send)

    async def __aenter__(self) -> Self:
        """Open the first board, so that a bad URL fails now and not at the first request."""
        async with self._boards.use(self._boards.default):
            self._users += 1
        return self

    async def __aexit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users:
            await self._boards.close()
