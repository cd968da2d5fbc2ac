"""A server's URL, taken apart so that its password never reaches a message."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from moot._core.errors import BadInput


def _split(url: str) -> SplitResult | None:
    """Give nothing for a URL in which a password may have spilled out of its place."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    hosts = re.sub(r"\[[^][]*\]", "", parts.netloc.rpartition("@")[2])
    ports = re.findall(r":([^,]*)", hosts)
    if not all(re.fullmatch(r"[0-9]{1,5}", port) and int(port) < 65536 for port in ports):
        return None
    return None if parts.fragment or "@" in parts.path + parts.query else parts


def redact(url: str) -> str:
    """Give a URL without its credentials and options, fit to show."""
    if "://" not in url:
        return url
    scheme, parts = url.partition("://")[0], _split(url)
    return f"{scheme}://{parts.netloc.rpartition('@')[2] + parts.path if parts else '...'}"


@dataclass(frozen=True)
class Address:
    """Where a store is. `options` holds what is left for the driver."""

    scheme: str
    hosts: str
    path: str
    namespace: str
    timeout: float
    accept_data_loss: bool
    user: str = field(repr=False)
    password: str = field(repr=False)
    options: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        parts = _split(url)
        if parts is None:
            raise BadInput(
                f"The URL {redact(url)} should have the form user:password@host:port. In a "
                "password or an option, write @ / ? # [ ] as %40 %2F %3F %23 %5B %5D."
            )
        login, _, hosts = parts.netloc.rpartition("@")
        user, _, password = map(unquote, login.partition(":"))
        options = dict(parse_qsl(parts.query.replace("+", "%2B")))
        password = options.pop("password", password)
        namespace = options.pop("namespace", "moot")
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", namespace):
            raise BadInput(
                f"The namespace {namespace!r} should be at most 40 lower-case letters, digits "
                "and underscores, starting with a letter."
            )
        timeout = options.pop("timeout", "5")
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", timeout) or not float(timeout):
            raise BadInput(f"The timeout {timeout!r} should be a number of seconds above 0.")
        accept = options.pop("accept_data_loss", "false").lower()
        if accept not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise BadInput(f"accept_data_loss should be true or false, not {accept!r}.")
        settings = namespace, float(timeout), accept in ("true", "yes", "on", "1")
        return cls(parts.scheme, hosts, parts.path, *settings, user, password, options)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.hosts}{self.path}"

    def allow_only(self, *known: str) -> None:
        """Refuse other options, since a misspelt one could turn off TLS in silence."""
        if unknown := sorted(self.options.keys() - known):
            raise BadInput(
                f"{self} has no option {unknown[0]!r}. "
                f"It takes: {', '.join(('namespace', 'timeout', 'accept_data_loss', *known))}."
            )

    def tls_context(self, ca: str, cert: str, key: str) -> ssl.SSLContext:
        """Load the files that the three named options point to. The server is always verified."""
        try:
            context = ssl.create_default_context(cafile=self.options.get(ca))
            if cert in self.options:
                context.load_cert_chain(self.options[cert], self.options.get(key))
        except OSError as error:
            raise BadInput(f"The TLS files for {self} cannot be read: {error}") from None
        return context

    def scrub(self, text: str) -> str:
        """Put a driver's message on one line, without the password."""
        return " ".join((text.replace(self.password, "***") if self.password else text).split())
