"""Optional dependencies, each of which names its install command when it is absent."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtra(ImportError):
    """A feature was used whose optional dependencies are not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency."""
    try:
        yield
    except MissingExtra:
        raise
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This feature needs the package {error.name!r}. "
            f'Install the {extra} extra. In your clone of Moot, run: pip install ".[{extra}]"'
        ) from error
