"""One small team for each way in which a source can read and write."""

from moot import Batch, Fact, Gather, Join, Revived, Settled, Turn, Withdrawn, on


class Order(Fact, name="kinds.Order"):
    n: int
    item: str
    qty: int


class Price(Fact, key="item", name="kinds.Price"):
    item: str
    cents: int


class Hold(Fact, name="kinds.Hold"):
    n: int
    item: str


KINDS = {}
"""By name: the sources, and a function of a view that gives what must match a fresh run."""


def draw(random):
    n, item, size = random.getrandbits(40), random.choice("abc"), random.randint(1, 5)
    facts = [Order(n=n, item=item, qty=size), Price(item=item, cents=size), Hold(n=n, item=item)]
    return random.choices(facts, [4, 4, 1])[0]


def fact(name, **rules):
    body = {"__annotations__": {"k": str, "v": int}, "__module__": __name__}
    return type(Fact)(name, (Fact,), body, name=f"kinds.{name}", **rules)


def rows(kind):
    return lambda view: sorted((e.value.k, e.value.v) for e in view.all(kind))


def nonzero(kind):
    """A total of 0 and no total are the same answer."""
    return lambda view: [row for row in rows(kind)(view) if row[1]]


def add(name, trigger, fn, *, reads=(), read=rows, then=False, strict=False, **rules):
    """With `then`, a second source follows: True copies, "keyed" copies by key, "total" sums."""
    out = last = fact(name.title().replace("_", ""), **rules)

    async def one(a, turn: Turn):
        return fn(out, a, turn)

    async def two(a, b, turn: Turn):
        return fn(out, a, b, turn)

    async def follow(a, turn: Turn):
        if then != "total":
            return last(k=a.k, v=a.v)
        total = turn.get(last, "all")
        return last(k="all", v=a.v + (total.value.v if total else 0))

    triggers = trigger if isinstance(trigger, tuple) else (trigger,)
    body = two if isinstance(trigger, Join | Gather) else one
    team = [on(*triggers, name=name, writes=out, reads=reads, strict=strict)(body)]
    if then:
        last = fact(out.__name__ + "Next", **({} if then is True else {"key": "k"}))
        team.append(on(out, name=name + "_next", writes=last)(follow))
    KINDS[name] = (team, read(last))


def lookup(out, o, turn):
    price = turn.get(Price, o.item)
    return price and out(k=str(o.n), v=o.qty * price.value.cents)


def lookup_cited(out, o, turn):
    if price := turn.get(Price, o.item):
        turn.post(out(k=str(o.n), v=o.qty * price.value.cents), because=[turn.new[0].id, price.id])


def running(out, o, turn):
    total = turn.get(out, o.item)
    return out(k=o.item, v=o.qty + (total.value.v if total else 0))


def running_price(out, p, turn):
    total = turn.get(out, "all")
    return out(k="all", v=p.cents + (total.value.v if total else 0))


def highest(out, o, turn):
    best = turn.get(out, "all")
    return out(k="all", v=o.qty) if not best or o.qty > best.value.v else None


def highest_always(out, o, turn):
    best = turn.get(out, "all")
    return out(k="all", v=max(o.qty, best.value.v if best else 0))


def recount(out, _, turn):
    return out(k="all", v=sum(e.value.qty for e in turn.all(Order)))


def recount_cited(out, _, turn):
    orders = turn.all(Order)
    turn.post(out(k="all", v=sum(e.value.qty for e in orders)), because=[e.id for e in orders])


def recount_prices(out, _, turn):
    return out(k="all", v=sum(e.value.cents for e in turn.all(Price)))


def absent(out, o, turn):
    return None if turn.find(Hold, item=o.item) else out(k=str(o.n), v=1)


def absent_keyed(out, o, turn):
    return None if turn.get(Price, o.item) else out(k=str(o.n), v=1)


def first_only(out, o, turn):
    return None if turn.get(out, o.item) else out(k=o.item, v=1)


def batch_sum(out):
    return lambda view: sum(e.value.v for e in view.all(out))


def batch_running(out, orders, turn):
    total = turn.get(out, "all")
    return out(k="all", v=sum(o.qty for o in orders) + (total.value.v if total else 0))


def both(kind):
    return (kind, Withdrawn(kind), Revived(kind))


SOON = Batch(Order, size=3, seconds=1e-6)
add("map", Order, lambda out, o, _: out(k=str(o.n), v=o.qty), then=True)
add("map_of_keyed", Price, lambda out, p, _: out(k=p.item, v=p.cents), then=True)
add("map_keyed_to_keyed", Price, lambda out, p, _: out(k=p.item, v=p.cents), key="k")
add("map_keyed_coarser", Price, lambda out, p, _: out(k=p.item, v=p.cents // 3), key="k", then=True)
add("map_to_merged", Order, lambda out, o, _: out(k=o.item, v=1), merge=True, then=True)
add(
    "map_keyed_to_merged",
    Price,
    lambda out, p, _: out(k="x", v=p.cents // 3),
    merge=True,
    then=True,
)
add("map_to_keyed", Order, lambda out, o, _: out(k=o.item, v=1), key="k", then=True)
add(
    "map_filter_keyed",
    Price,
    lambda out, p, _: out(k=p.item, v=1) if p.cents > 2 else None,
    key="k",
)
add("latest_wins", Order, lambda out, o, _: out(k="all", v=o.n), key="k")
add(
    "join",
    Join(Order, Hold, key="item"),
    lambda out, o, h, _: out(k=f"{o.n} {h.n}", v=1),
    then=True,
)
add(
    "join_keyed",
    Join(Order, Price, key="item"),
    lambda out, o, p, _: out(k=str(o.n), v=o.qty * p.cents),
)
add(
    "join_keyed_to_keyed",
    Join(Order, Price, key="item"),
    lambda out, o, p, _: out(k=str(o.n), v=o.qty * p.cents),
    key="k",
    then=True,
)
add("batch_each", SOON, lambda out, os, _: [out(k=str(o.n), v=o.qty) for o in os], then=True)
add("batch_sum", SOON, lambda out, os, _: out(k="b", v=sum(o.qty for o in os)), read=batch_sum)
add("batch_running_total", SOON, batch_running, key="k", read=nonzero)
add(
    "batch_of_keyed",
    Batch(Price, size=3, seconds=1e-6),
    lambda out, ps, _: [out(k=p.item, v=p.cents) for p in ps],
)
add(
    "settled_each_keyed",
    Settled(Order),
    lambda out, os, _: [out(k=str(o.n), v=o.qty) for o in os],
    key="k",
)
add("lookup", Order, lookup, reads=Price, key="k")
add("lookup_then_map", Order, lookup, reads=Price, key="k", then=True)
add("lookup_strict", Order, lookup, reads=Price, strict=True)
add("lookup_cited", Order, lookup_cited, reads=Price)
add("running_total", Order, running, key="k", read=nonzero)
add("running_total_then_map", Order, running, key="k", read=nonzero, then=True)
add("running_total_of_keyed", Price, running_price, key="k", read=nonzero)
add("running_max", Order, highest, key="k", read=nonzero)
add("running_max_always_writes", Order, highest_always, key="k", read=nonzero)
add("recount", Order, recount, key="k", read=nonzero)
add("recount_settled", Settled(Order), recount, key="k", read=nonzero)
add("recount_cited", Order, recount_cited, key="k", read=nonzero)
add("recount_as_documented", both(Order), recount, key="k", read=nonzero)
add("recount_keyed_as_documented", both(Price), recount_prices, key="k", read=nonzero)
add("absence", Order, absent, reads=Hold, key="k")
add("absence_strict", Order, absent, reads=Hold, strict=True)
add("absence_keyed", Order, absent_keyed, reads=Price, key="k")
add("first_only", Order, first_only, key="k")
TOTAL = {"then": "total", "read": nonzero}
add("total_of_map", Order, lambda out, o, _: out(k=str(o.n), v=o.qty), **TOTAL)
add("total_of_keyed_map", Price, lambda out, p, _: out(k=p.item, v=p.cents // 2), key="k", **TOTAL)
add("total_of_merged", Order, lambda out, o, _: out(k=o.item, v=1), merge=True, **TOTAL)
add(
    "total_of_merged_keyed",
    Price,
    lambda out, p, _: out(k="x", v=p.cents // 2),
    merge=True,
    **TOTAL,
)
add(
    "total_of_join",
    Join(Order, Price, key="item"),
    lambda out, o, p, _: out(k=str(o.n), v=o.qty * p.cents),
    key="k",
    **TOTAL,
)
add("total_of_totals", Order, running, key="k", **TOTAL)
add("total_of_batches", SOON, lambda out, os, _: out(k="b", v=sum(o.qty for o in os)), **TOTAL)
add("keyed_copy_of_total", Order, running, key="k", then="keyed", read=nonzero)


def add_gather(name, **rules):
    """An order fans out into notes that look its price up, and these are gathered again."""
    note = fact(name.title().replace("_", "") + "Note", key="k")

    @on(Order, name=name + "_notes", reads=Price, writes=note)
    async def split(order: Order, turn: Turn):
        price = turn.get(Price, order.item)
        cents = price.value.cents if price else 0
        return [note(k=f"{order.n} {part}", v=cents) for part in range(cents % 3)]

    def total(out, order, notes, _):
        return out(k=str(order.n), v=sum(one.v for one in notes))

    add(name, Gather(note, per=Order), total, **rules)
    KINDS[name][0].append(split)


add_gather("gather_to_record")
add_gather("gather_to_keyed", key="k", then=True)
