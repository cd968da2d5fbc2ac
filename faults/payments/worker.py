"""One worker of the payments campaign. It ends with its standard input.

python -m faults.payments.worker NAME URL BANK_PORT [BUG]
"""

import asyncio
import os
import sys

from faults.history import PRESENCE_TIMEOUT
from faults.payments.bank import Client
from faults.payments.bugs import BUGS
from faults.payments.team import TEAM
from faults.worker import die_of_failure, report
from moot import Board


async def main(name: str, url: str, port: str) -> None:
    async with Board(url) as board:
        work = board.work(*TEAM, deps=Client(int(port), name), timeout=PRESENCE_TIMEOUT)
        working = asyncio.create_task(work)
        working.add_done_callback(die_of_failure)
        report(state="working")
        await asyncio.to_thread(os.read, 0, 1)
        os._exit(1)  # The campaign has gone.


if __name__ == "__main__":
    for bug in sys.argv[4:]:
        BUGS[bug].plant()
    asyncio.run(main(*sys.argv[1:4]))
