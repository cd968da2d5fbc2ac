from moot.sparql import Graph
from tests.reads.shop import Bill, Order, pricing, reprice

BILLS = "SELECT ?cents { [] a type:shop.Bill ; prop:cents ?cents }"
OUTDATED = "SELECT ?id { [] a meta:Outdated ; meta:type type:shop.Bill ; meta:id ?id }"
READS = """SELECT ?call ?arguments ?absent ?id {
  [] a type:shop.Bill ; meta:read ?read .
  ?read meta:call ?call ; meta:arguments ?arguments ; meta:absent ?absent ; meta:gave/meta:id ?id
}"""


async def test_reads_and_outdated_results_follow_each_change(board, graph):
    async def rows(query):
        kept = (await graph.query(query)).rows
        async with Graph(board) as fresh:
            assert (await fresh.query(query)).rows == kept
        return [tuple(row.values()) for row in kept]

    team, price = pricing(Bill), await reprice(board, 300)
    await board.post(Order(n=1))
    await board.run(team)
    (bill,) = board.view().all(Bill)
    assert await rows(BILLS) == [(300,)]
    assert await rows(READS) == [("get", '{"key": "a"}', False, price.id)]
    await reprice(board, 400)
    assert (await rows(BILLS), await rows(OUTDATED)) == ([], [(bill.id,)])
    price = await reprice(board, 300)
    await board.run(team)
    assert (await rows(BILLS), await rows(OUTDATED)) == ([(300,)], [])
    assert await rows(READS) == [("get", '{"key": "a"}', False, price.id)]
