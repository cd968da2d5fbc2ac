"""Naming the store in a command that a person can paste."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from moot.types import Location

_SECRET_OPTION = re.compile(r"[^=]*(password|secret|token)", re.IGNORECASE)


def shown_location(location: Location) -> str | None:
    """Return the path or URL with its secrets masked, or None if other processes cannot open it."""
    if not isinstance(location, str):
        return str(location) if isinstance(location, Path) else None
    parts = urlsplit(location.strip())
    login, at, hosts = parts.netloc.rpartition("@")
    user, has_password, _ = login.partition(":")
    if has_password:
        login = f"{user}:PASSWORD"
    elif login and not parts.scheme.startswith("postgres"):
        login = "TOKEN"
    options = "&".join(
        f"{option.partition('=')[0]}=PASSWORD" if _SECRET_OPTION.match(unquote(option)) else option
        for option in parts.query.split("&")
    )
    return f"{parts.scheme}://{login}{at}{hosts}{parts.path}{'?' if options else ''}{options}"
