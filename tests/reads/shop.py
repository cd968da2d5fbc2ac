"""Facts and sources that the tests of reads and redos share."""

from moot import Fact, Turn, on


class Order(Fact, name="shop.Order"):
    n: int
    item: str = "a"


class Price(Fact, key="item", name="shop.Price"):
    item: str = "a"
    cents: int


class Hold(Fact, name="shop.Hold"):
    item: str = "a"


class Bill(Fact, key="n", name="shop.Bill"):
    n: int
    cents: int


class Quote(Fact, name="shop.Quote"):
    n: int
    cents: int


class Paid(Fact, lasting=True, name="shop.Paid"):
    n: int
    cents: int


class Total(Fact, key=(), name="shop.Total"):
    n: int = 0
    cents: int


def pricing(result, **options):
    """Make a source that looks an order's price up, and writes it as a class."""

    @on(Order, reads=Price, writes=result, name=f"price_{result.__name__}", **options)
    async def look_up(order: Order, turn: Turn):
        turn.spend(tokens=10, usd=0.5)
        price = turn.get(Price, order.item)
        return price and result(n=order.n, cents=price.value.cents)

    return look_up


def cents(board, kind):
    return [entry.value.cents for entry in sorted(board.view().all(kind), key=lambda e: e.value.n)]


async def reprice(board, amount, item="a"):
    old = board.view().get(Price, item)
    return await board.post(Price(item=item, cents=amount), replaces=old and old.id)
