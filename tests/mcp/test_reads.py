from tests.mcp.test_tools import pair
from tests.reads.shop import Bill, Order, Price, pricing


async def test_reads_and_outdated_results_are_shown():
    async with pair() as (board, ada, bo):
        await board.declare(Price)
        price = (await ada("post", type="Price", value={"cents": 300}))["id"]
        order = await board.post(Order(n=1))
        await board.run(pricing(Bill))
        (bill,) = board.view().all(Bill)
        read = {"call": "get", "type": "shop.Price", "arguments": {"key": "a"}, "gave": [price]}
        entry = (await bo("why", id=bill.id))["entry"]
        assert (entry["rests_on"], entry["reads"]) == ([order.id, price], [read])
        position = board.view().position
        assert await ada("retract", id=price, reason="typo") == {
            "withdrawn": [price],
            "outdated": [bill.id],
        }
        entry = (await bo("why", id=bill.id))["entry"]
        assert (entry["status"], entry["reads"]) == ("outdated", [read | {"moved": True}])
        changes = (await bo("wait", seconds=0, types=["Bill"], after=position))["changes"]
        assert [(one["change"], one["id"]) for one in changes] == [("outdated", bill.id)]


async def test_an_agent_cannot_ban_a_finding_by_posting_and_retracting_it():
    async with pair() as (board, ada, bo):
        finding = {"summary": "the disk is full", "at": "2030-01-01T09:00:00Z"}
        await ada("retract", id=(await ada("post", value=finding))["id"], reason="mine alone")
        again = await bo("post", value=finding)
        assert "bo" in board.view().entry(again["id"]).finders
