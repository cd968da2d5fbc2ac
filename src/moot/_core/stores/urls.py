"""Which built-in store a URL or a path names.

A store's module is imported only when a URL asks for it, since most need an optional driver.
"""

import os
import re
from importlib import import_module
from pathlib import Path

from moot._core.errors import BadInput

_SERVERS = {
    "postgresql": "postgres.PostgresStore",
    "postgres": "postgres.PostgresStore",
    "redis": "redis.RedisStore",
    "rediss": "redis.RedisStore",
    "nats": "nats.NatsStore",
    "tls": "nats.NatsStore",
}
_FACTORIES = _SERVERS | {"memory": "memory.at"}
_FORMS = "a file's path, sqlite:///relative.db, memory://, postgresql://, redis:// or nats://"

_CONNECTION_STRING = re.compile(
    r"(?i)(^|[\s;'\"])(host|hostaddr|port|dbname|user|password|passfile|service|ssl\w+|options"
    r"|application_name|connect_timeout|target_session_attrs|server|database|pwd)\s*="
    r"|^(postgres(ql)?/+)?[^/\\:]+:[^/\\]+@"  # user:password@host, with no scheme
)
_FILE_OPTION = re.compile(r"\?([\w.-]*$|[^/]*[=&])")
_URL_AS_PATH = re.compile(r"(?i)[a-z][a-z0-9+]+:[/\\]")  # One letter is a drive.


def parse(location: object) -> str | Path:
    """Give a SQLite file's full path, or another store's URL. Nothing is created or opened."""
    if isinstance(location, os.PathLike):
        name = os.fsdecode(location)
        _refuse_connection_string(name)
        if _URL_AS_PATH.match(name) and not _exists(name):
            raise BadInput("That is a URL. Pass it as a string, and not as a Path.")
        return Path(name).expanduser().resolve()
    if not isinstance(location, str) or not location.strip() or "\0" in location:
        raise BadInput(f"A board's URL is {_FORMS}.")
    scheme, separator, rest = location.partition("://")
    _refuse_connection_string(scheme)
    scheme = scheme.lower().lstrip()
    if not separator:
        if location == ":memory:" or re.match(f"(sqlite|file|{'|'.join(_FACTORIES)}):", scheme):
            raise BadInput(f"That is not quite a board's URL. Use {_FORMS}.")
        return _file(location)
    if scheme == "sqlite":
        if not rest.startswith("/") or rest in ("/", "/:memory:"):
            raise BadInput(
                "Write sqlite:///relative.db with three slashes, or sqlite:////absolute.db with "
                "four. For a board in memory, use memory://."
            )
        _refuse_connection_string(rest[1:])
        return _file(rest[1:])
    if scheme not in _FACTORIES:
        raise BadInput(f"Moot has no store for {scheme}://. Use {_FORMS}.")
    return f"{scheme}://{rest}"


def _refuse_connection_string(name: str) -> None:
    if _CONNECTION_STRING.search(name) and not _exists(name):
        # It may hold a password, so it is not quoted.
        raise BadInput(
            "That looks like a server's login, or PostgreSQL's keyword form. Write it as a URL: "
            "postgresql://user:password@host:5432/database"
        )


def _file(name: str) -> Path:
    if _FILE_OPTION.search(name) and not _exists(name):
        raise BadInput("A SQLite board takes no options. Remove the ? and what follows it.")
    return Path(name).expanduser().resolve()


def _exists(name: str) -> bool:
    """A file that already has an odd name is still opened."""
    return os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111 - these never raise


def make_store(target: str | Path) -> object:
    """Make the store for what `parse` gave, not yet opened."""
    factory = _FACTORIES[target.split(":")[0]] if isinstance(target, str) else "sqlite.SqliteStore"
    module, name = factory.split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)(target)
