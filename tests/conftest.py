import asyncio
import gc
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from moot.testing import VirtualClock

pytest_plugins = ["tests.servers", "tests.llama"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The tests start hundreds of interpreters, and without a cache each would compile Moot again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# A shell's background job ignores Ctrl-C, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What collection imports lives to the end, so spare the garbage collector going through it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def shared_data():
    """Public data that is kept beside the checkout, and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data in ../shared/data")
    return folder


@pytest.fixture
async def clock():
    with VirtualClock() as clock:
        yield clock


@pytest.fixture
async def skip_ahead():
    """Move the loop's time on. With sockets, this ends a long timeout at the moment chosen."""
    loop = asyncio.get_running_loop()

    def skip(seconds):
        earlier = loop.time
        loop.time = lambda: earlier() + seconds

    return skip
