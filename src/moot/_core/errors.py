"""What can go wrong, apart from a programmer's mistakes, which raise built-in exceptions.

MootError
├── BadInput            a URL, file, name or id that cannot be used
│   └── NoSuchBoard         the store, or the board in it, does not exist
├── SchemaMismatch      a stored value no longer fits its class
├── Contended           a transaction kept losing to other writers
├── Fenced              the writer has been declared dead
└── StoreError
    ├── StoreUnavailable    the store could not be reached; trying again may work
    └── DataLoss            the store no longer holds what it acknowledged
        └── BoardGone           an open board was dropped, or its file was replaced
"""


class MootError(Exception):
    """The base of Moot's own errors. The message says what to do."""


class BadInput(MootError, ValueError):
    """A URL, file, name or id that cannot be used. Nothing was changed."""


class NoSuchBoard(BadInput):
    """The board that was named does not exist, and was not to be created."""


class SchemaMismatch(MootError):
    """A stored value does not fit the class that is reading it."""


class Contended(MootError):
    """A transaction gave up, because what it read changed on every try."""


class Fenced(MootError):
    """The writer's presence has expired, so others may have taken over what it held."""


class StoreError(MootError):
    """The store refused, and trying again will not help."""


class StoreUnavailable(StoreError):
    """The store could not be reached. A write that raised this may or may not have landed."""


class DataLoss(StoreError):
    """The store no longer holds records that it had acknowledged."""


class BoardGone(DataLoss):
    """An open board is no longer in its store. Open it again to see what has its name now."""
