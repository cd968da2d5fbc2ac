"""Who is calling, and what they may do."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError, field_validator
from pydantic.dataclasses import dataclass

from moot import BadInput

from ._problems import Refused, forbidden

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,512}")
_RUNTIME_NAMES = ("moot", "arbiter", "deadline")


class Role(StrEnum):
    """Each may do all that the one before it may."""

    READER = "reader"
    AGENT = "agent"
    HUMAN = "human"


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Credential:
    """The identity and permissions of a token."""

    name: str
    """The author of all that is written with it."""
    role: Role
    writes: Sequence[str] = ()
    """The regions that an agent may write, with their subtypes, as globs."""
    boards: Sequence[str] = ("*",)
    """The boards that it may see, as globs."""

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not name.strip() or len(name) > 100 or not name.isprintable():
            raise ValueError("a name is printable text of 1 to 100 characters")
        if name in _RUNTIME_NAMES:
            raise ValueError(f"the runtime writes as {name!r}, so choose another name")
        return name

    @field_validator("role", mode="before")
    @classmethod
    def _any_case(cls, role: object) -> object:
        return role.strip().lower() if isinstance(role, str) else role

    @field_validator("writes", "boards", mode="before")
    @classmethod
    def _one_or_many(cls, globs: object) -> object:
        return (globs,) if isinstance(globs, str) else globs

    def require(self, role: Role, action: str = "do this") -> None:
        """Raise unless it has this role or a higher one."""
        order = list(Role)
        if order.index(self.role) < order.index(role):
            raise forbidden(f"{self.name} has the role {self.role}. It takes {role} to {action}.")

    def may_see(self, board: str) -> bool:
        """Return whether the board's name matches one of `boards`."""
        return any(fnmatchcase(board, glob) for glob in self.boards)

    def may_write(self, regions: Iterable[str]) -> bool:
        """Return whether it may write a type, given the names of that type and its bases."""
        if self.role is not Role.AGENT:
            return self.role is Role.HUMAN
        names = {spelt for name in regions for spelt in (name, name.removeprefix("moot."))}
        return any(fnmatchcase(name, glob) for name in names for glob in self.writes)


class Tokens:
    """Finds a token by its digest, so that the time taken says nothing of the token itself."""

    def __init__(self, tokens: Mapping[str, Credential]) -> None:
        if not tokens:
            raise BadInput("A server needs at least one token.")
        for token, credential in tokens.items():
            if not _TOKEN.fullmatch(token):
                raise BadInput(
                    f"The token of {credential.name} must be 16 to 512 letters, digits or "
                    "._~+/=- characters. To make one: openssl rand -hex 24"
                )
        self._by_digest = {_digest(token): credential for token, credential in tokens.items()}

    def identify(self, authorization: str | None) -> Credential:
        """Take the value of an `Authorization` header."""
        scheme, _, token = (authorization or "").partition(" ")
        if scheme.lower() != "bearer":
            raise Refused(401, "no_token", "Send a token: `Authorization: Bearer TOKEN`.")
        if credential := self._by_digest.get(_digest(token.strip())):
            return credential
        raise Refused(401, "unknown_token", "This server does not know that token.")


def _digest(token: str) -> bytes:
    return sha256(token.encode()).digest()


def read_tokens(path: str | Path) -> dict[str, Credential]:
    """Read a TOML file that has a table for each name, with `token`, `role`, `writes`, `boards`."""
    try:
        tables = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise BadInput(f"Cannot read the tokens in {path}: {error.strerror}.") from error
    except ValueError as error:
        raise BadInput(f"{path} is not TOML in UTF-8: {error}") from error
    tokens: dict[str, Credential] = {}
    for name, table in tables.items():
        if not isinstance(table, dict) or not isinstance(token := table.pop("token", None), str):
            raise BadInput(f'{path}: {name!r} must be a table [{name}] that has token = "...".')
        if token in tokens:
            raise BadInput(f"{path}: {name!r} and {tokens[token].name!r} have the same token.")
        try:
            tokens[token] = TypeAdapter(Credential).validate_python(table | {"name": name})
        except ValidationError as error:
            first = error.errors()[0]
            raise BadInput(f"{path}: [{name}] {first['loc'][0]}: {first['msg']}.") from None
    if not tokens:
        raise BadInput(f"{path} holds no tokens.")
    return tokens
