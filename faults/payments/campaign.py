"""Interrupts payments while the bank has their requests in hand, and gives the history."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from random import Random

from faults.campaign import WORKERS, deal, patiently, until_ready
from faults.crew import PATIENCE, Crew
from faults.history import PRESENCE_TIMEOUT
from faults.maintenance import Maintenance
from faults.nemesis import Nemesis, frozen
from faults.payments.bank import Bank, Hold
from faults.payments.checker import History
from faults.payments.shop import Shop, recorded
from faults.payments.team import CORRECTABLE, SOURCES, TIMEOUT, Order
from faults.rig import Rig
from moot import Board, StoreError

INTERRUPTIONS = [
    "kill",
    "freeze",
    "time_out",
    *(
        f"{harm}+{change}"
        for harm in ("kill", "freeze", "time_out", "delay")
        for change in ("correct", "withdraw", "redo")
    ),
]
"""What happens to the worker that waits for the bank, and meanwhile to its order."""
AFTER_PAYMENT = ["correct_paid", "redo_paid"]
_NEED_OTHER_WORKLOADS = {"freeze_lock_holder", "kill_fork", "kill_drop"}


class Stuck(Exception):
    """The campaign cannot go on."""


def faults_of(rig: Rig) -> list[str]:
    general = [kind for kind in rig.faults if kind not in _NEED_OTHER_WORKLOADS]
    return [*INTERRUPTIONS, *AFTER_PAYMENT, *general]


async def campaign(
    rig: Rig,
    faults: int,
    *,
    kinds: Sequence[str] = (),
    bug: str | None = None,
    seed: int = 0,
    longest: float = 3.0,
    progress: Callable[[int, str], None] = lambda number, fault: None,
) -> History:
    """The order that a fault was aimed at must be paid before the next fault is dealt."""
    history, random = History(), Random(seed)
    bank = Bank(history.ledger)
    await until_ready(rig.url)
    async with bank.serving(), Board(rig.url) as board:
        crew = Crew("faults.payments.worker", rig.url, str(bank.port), bug)
        history.mishaps = crew.history.mishaps
        shop = Shop(board, history.orders, random)
        nemesis = Nemesis(rig, crew, Maintenance(rig.url, random), random, longest)
        dealer = Dealer(nemesis, crew, bank, shop, random)
        try:
            for _ in range(WORKERS):
                await crew.hire()
            await crew.until_all_are("working")
            async with asyncio.TaskGroup() as clients:
                ordering = clients.create_task(shop.keep_ordering())
                approving = clients.create_task(shop.keep_approving())
                dealt = islice(deal(kinds or faults_of(rig), random), faults)
                for number, fault in enumerate(dealt, 1):
                    progress(number, fault)
                    history.faults.append((time.monotonic(), fault))
                    await dealer.inflict(fault)
                shop.open = False
                await ordering
                await dealer.drain()
                approving.cancel()
        except* (Stuck, StoreError) as errors:
            history.mishaps += map(str, errors.exceptions)
        finally:
            await crew.dismiss()
    try:
        async with Board(rig.url) as board:
            history.recorded = recorded(board.view())
    except StoreError as error:
        history.mishaps.append(str(error))
    return history


@dataclass(frozen=True)
class Dealer:
    nemesis: Nemesis
    crew: Crew
    bank: Bank
    shop: Shop
    random: Random

    async def inflict(self, fault: str) -> None:
        corrects = "correct" in fault or "withdraw" in fault
        order = self.shop.new_order(self.random.choice(CORRECTABLE if corrects else list(SOURCES)))
        if fault in INTERRUPTIONS:
            harm, _, change = fault.partition("+")
            await self._interrupt(order, harm, change)
        elif fault in AFTER_PAYMENT:
            await self.shop.post(order)
            await self._until_paid(order, fault)
            await self._change(order, fault.removesuffix("_paid"))
        else:
            await asyncio.gather(self.shop.post(order), getattr(self.nemesis, fault)())
        await self._until_paid(order, fault)

    async def drain(self) -> None:
        """Wait for all work, including that on corrected orders which must come to nothing."""
        try:
            for _ in range(2):  # The first pass may raise questions.
                await patiently(self.shop.approve)()
                await patiently(self.shop.board.quiet)(PATIENCE)
        except TimeoutError:
            raise Stuck(f"waited {PATIENCE:g} s for the workers to finish") from None

    async def _interrupt(self, order: Order, harm: str, change: str) -> None:
        hold = self.bank.holds[order.number] = Hold(before_charging=self.random.random() < 0.3)
        with ExitStack() as undo:
            undo.callback(hold.released.set)
            await self.shop.post(order)
            await self._until(lambda: hold.request, f"the bank to hear of {order.number}")
            (payer,) = (one for one in self.crew.workers if one.name == hold.request.worker)
            if harm == "kill":
                await self.crew.kill(payer)
                await self.crew.hire()
            elif harm == "freeze":
                undo.enter_context(frozen(payer))
            lasts = {"freeze": 2 * PRESENCE_TIMEOUT, "time_out": TIMEOUT + 0.5}.get(harm, 0.1)
            await asyncio.gather(self._change(order, change), asyncio.sleep(lasts))
        await self.crew.until_all_are("working")

    async def _change(self, order: Order, change: str) -> None:
        if change == "redo":
            await self.shop.redo(order.route)
        if change == "withdraw":
            await self.shop.withdraw(order)
            # Another order passes through the same source while this one is off the board.
            await self.shop.post(other := self.shop.new_order(order.route))
            await self._until_paid(other, "a withdrawal")
        if change in ("correct", "withdraw"):
            await self.shop.post(self.shop.corrected(order))

    async def _until_paid(self, order: Order, after: str) -> None:
        await self._until(lambda: self.shop.is_paid(order), f"{order.number}, after {after}")

    async def _until(self, condition: Callable[[], object], goal: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.crew.history.mishaps or time.monotonic() > deadline:
                raise Stuck(f"waited in vain for {goal}")
            await asyncio.sleep(0.05)
