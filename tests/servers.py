"""Real PostgreSQL, Redis and NATS servers on loopback, and the pytest fixtures that start them.

The classes need no pytest session, so the fault campaign and the benchmarks use them too:

    with Redis(appendonly="no") as server:
        board = Board(server.url)
"""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import pytest

HOST = "127.0.0.1"
STORES = ("memory", "sqlite", "postgres", "redis", "nats")


class NotInstalled(Exception):
    """A server's program is not on this machine."""


def free_port() -> int:
    """Pick a port below the ephemeral range, where no client takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            return port


def _program(name: str, package: str) -> str:
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *debian, "/usr/sbin"]))
    if found is None:
        raise NotInstalled(f"{name} is not installed. Run: sudo apt-get install {package}")
    return found


@dataclass(frozen=True)
class Certificate:
    """A self-signed certificate for the loopback address, which is also its own authority."""

    cert: Path
    key: Path

    @classmethod
    def create(cls, folder: Path) -> Self:
        made = cls(folder / "cert.pem", folder / "key.pem")
        command = [
            *(_program("openssl", "openssl"), "req", "-x509", "-nodes", "-days", "2"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=moot"),
            *("-addext", f"subjectAltName=IP:{HOST}", "-out", made.cert, "-keyout", made.key),
        ]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return made


class Server(ABC):
    """A server with a port and a folder of its own, which it keeps across restarts.

    With `tls` it admits only encrypted connections that present `self.certificate`.
    Other keywords are the server's own settings.
    """

    scheme: str
    _ready_line: str
    _crash_signal = signal.SIGKILL

    def __init__(self, *, password: str = "", tls: bool = False, **settings: object) -> None:
        self.password = password
        self.settings = settings
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"moot-{self.scheme}-"))
        self.certificate = Certificate.create(self.folder) if tls else None
        self._process: subprocess.Popen[bytes] | None = None
        self._run_as: dict[str, Any] = {}

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def url(self) -> str:
        login = f"moot:{quote(self.password, safe='')}@" if self.password else ""
        return f"{self.scheme}://{login}{HOST}:{self.port}"

    @abstractmethod
    def _prepare(self) -> list[str]:
        """Write what the server needs into its folder, and give its command."""

    def _drop_root(self) -> None:
        """PostgreSQL and its pooler refuse to run as root."""
        if os.geteuid() == 0:
            self._run_as = {"user": "nobody", "group": 65534, "extra_groups": []}
            for path in (self.folder, *self.folder.glob("server.key")):
                shutil.chown(path, "nobody")

    def start(self) -> None:
        """Start on whatever data the folder holds, and wait until clients are admitted."""
        command, log = self._prepare(), self.folder / "server.log"
        with log.open("ab") as output:
            start = output.tell()
            self._process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=self.folder, **self._run_as
            )
        deadline = time.monotonic() + 60
        while self._ready_line not in (said := log.read_bytes()[start:].decode(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{said}")
            time.sleep(0.02)

    def crash(self) -> None:
        """Stop at once, with no chance to flush."""
        if self._process is not None:
            self._process.send_signal(self._crash_signal)
            self._process.wait()


class Postgres(Server):
    scheme = "postgresql"
    _ready_line = "database system is ready to accept"
    _crash_signal = signal.SIGQUIT  # SIGKILL would leave the backends running.

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as admin:
            cursor = admin.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def follow(self, primary: "Postgres") -> Self:
        """Replace this server's data with a copy of another's, to start as its standby."""
        self._drop_root()
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        options = f"-D data -R -N -c fast -h {HOST} -p {primary.port} -U moot"
        command = [_program("pg_basebackup", "postgresql"), *options.split()]
        subprocess.run(command, check=True, cwd=self.folder, **self._run_as)
        return self

    def promote(self) -> None:
        """Make a standby the primary. Recovery may cancel a query, so this is not `pg_promote`."""
        command = [_program("pg_ctl", "postgresql"), "promote", "-D", "data", "--silent"]
        subprocess.run(command, check=True, cwd=self.folder, **self._run_as)

    def require_standby(self, names: str = "*") -> None:
        """Make commits wait for a standby or, given "", no longer."""
        self.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        self.sql("SELECT pg_reload_conf()")
        # Commits follow what the checkpointer has read. It reads settings before it starts work.
        while self.sql("SHOW synchronous_standby_names") != [(names,)]:
            time.sleep(0.01)
        self.sql("CHECKPOINT")

    @property
    def url(self) -> str:
        return super().url.replace("://", "://" if self.password else "://moot@") + "/postgres"

    def _prepare(self) -> list[str]:
        settings = {
            "listen_addresses": HOST,
            "port": self.port,
            "unix_socket_directories": "",
            "shared_buffers": "32MB",
            **self.settings,
        }
        if self.certificate:
            cert, key = self.certificate.cert, self.folder / "server.key"
            shutil.copy(self.certificate.key, key)
            settings |= {"ssl": 1, "ssl_cert_file": cert, "ssl_key_file": key, "ssl_ca_file": cert}
        if not (self.folder / "data").exists():
            self._initialise()
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [_program("postgres", "postgresql"), "-D", "data", *options]

    def _initialise(self) -> None:
        initdb = _program("initdb", "postgresql")
        (self.folder / "password").write_text(self.password or "unused")
        self._drop_root()
        options = "-D data -U moot -A trust -E UTF8 --no-locale --no-sync --pwfile password"
        subprocess.run(
            [initdb, *options.split()],
            check=True,
            stdout=subprocess.DEVNULL,
            cwd=self.folder,
            **self._run_as,
        )
        method = "scram-sha-256" if self.password else "trust"
        kind, extra = ("hostssl", "clientcert=verify-ca") if self.certificate else ("host", "")
        rule = f"{kind} all,replication all {HOST}/32 {method} {extra}"
        (self.folder / "data/pg_hba.conf").write_text(rule)


class PgBouncer(Server):
    """A pooler in front of a PostgreSQL server."""

    scheme = "postgresql"
    _ready_line = "process up"

    def __init__(self, behind: Postgres, **settings: object) -> None:
        super().__init__(**settings)
        self._behind = behind

    @property
    def url(self) -> str:
        return self._behind.url.replace(f":{self._behind.port}", f":{self.port}")

    def _prepare(self) -> list[str]:
        self._drop_root()
        settings = {"listen_addr": HOST, "listen_port": self.port, "unix_socket_dir": ""}
        settings |= {"auth_type": "trust", "auth_file": "users", **self.settings}
        lines = ["[databases]", f"postgres = host={HOST} port={self._behind.port}", "[pgbouncer]"]
        lines += (f"{name} = {value}" for name, value in settings.items())
        (self.folder / "pool.ini").write_text("\n".join(lines))
        (self.folder / "users").write_text('"moot" ""\n')
        return [_program("pgbouncer", "pgbouncer"), "pool.ini"]


class Redis(Server):
    scheme = "redis"
    _ready_line = "Ready to accept connections"

    def _prepare(self) -> list[str]:
        settings = {"bind": HOST, "port": self.port, "save": "", "appendonly": "yes"}
        settings |= {"appendfsync": "always", **self.settings}
        if self.certificate:
            cert, key = self.certificate.cert, self.certificate.key
            settings |= {"port": 0, "tls-port": self.port, "tls-ca-cert-file": cert}
            settings |= {"tls-cert-file": cert, "tls-key-file": key}
        command = [_program("redis-server", "redis-server")]
        for name, value in settings.items():
            command += [f"--{name.replace('_', '-')}", str(value)]
        if self.password:
            command += ["--user", "default", "off"]
            command += ["--user", "moot", "on", f">{self.password}", "~*", "&*", "+@all"]
        return command


class Nats(Server):
    scheme = "nats"
    _ready_line = "Server is ready"

    def _prepare(self) -> list[str]:
        settings = {
            "listen": f"{HOST}:{self.port}",
            "server_name": f"n{self.port}",
            "jetstream": "{store_dir: data}",
            **self.settings,
        }
        if self.password:
            settings["authorization"] = f"{{user: moot, password: '{self.password}'}}"
        if self.certificate:
            cert, key = self.certificate.cert, self.certificate.key
            files = f"cert_file: '{cert}', key_file: '{key}', ca_file: '{cert}'"
            settings["tls"] = f"{{{files}, verify: true}}"
        lines = [f"{name}: {value}\n" for name, value in settings.items()]
        (self.folder / "nats.conf").write_text("".join(lines))
        return [_program("nats-server", "nats-server"), "--config", "nats.conf"]


@contextmanager
def nats_cluster() -> Iterator[list[Nats]]:
    """Start three JetStream nodes, and wait until each knows the leader."""
    ports = [free_port() for _ in range(3)]
    routes = ", ".join(f"'nats://{HOST}:{port}'" for port in ports)
    with ExitStack() as stack:
        cluster = f"name: moot, no_advertise: true, routes: [{routes}]"
        nodes = [
            stack.enter_context(Nats(cluster=f"{{{cluster}, listen: '{HOST}:{port}'}}"))
            for port in ports
        ]
        deadline = time.monotonic() + 60
        while not all("metadata leader" in (n.folder / "server.log").read_text() for n in nodes):
            if time.monotonic() > deadline:
                raise RuntimeError("The NATS cluster elected no leader.")
            time.sleep(0.05)
        yield nodes


def fresh(url: str) -> str:
    """Give the URL of a new, empty store on the same server."""
    return f"{url}{'&' if '?' in url else '?'}namespace=t{uuid.uuid4().hex[:12]}"


@contextmanager
def or_skip() -> Iterator[None]:
    """Skip a test whose server is not installed, except in CI, where that is a failure."""
    try:
        yield
    except NotInstalled as absent:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(absent))


@pytest.fixture(scope="session")
def postgres_url() -> Iterator[str]:
    with or_skip(), Postgres() as server:
        yield server.url


@pytest.fixture(scope="session")
def redis_url() -> Iterator[str]:
    with or_skip(), Redis() as server:
        yield server.url


@pytest.fixture(scope="session")
def nats_url() -> Iterator[str]:
    with or_skip(), Nats() as server:
        yield server.url


@pytest.fixture(params=STORES)
def store_url(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    """The URL of each kind of store in turn: empty for this test, and fit to reopen."""
    if request.param == "memory":
        return f"memory://{uuid.uuid4().hex}"
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'board.db'}"
    return fresh(request.getfixturevalue(f"{request.param}_url"))
