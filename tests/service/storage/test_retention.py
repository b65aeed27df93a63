from failsoft.domain.jobs import JobState
from failsoft.domain.orders import OrderStatus
from failsoft.storage.retention import ROWS_PER_DELETE, Retention

DAY = 86_400


async def sweep_after(store, seconds):
    store.time += seconds
    await Retention(store.database, DAY, store.now).sweep()


async def test_only_orders_that_are_both_finished_and_old_are_removed(store):
    for status in (
        OrderStatus.DECLINED,
        OrderStatus.FAILED,
        OrderStatus.VOIDING,
        OrderStatus.VOIDED,
    ):
        await store.orders.move(await store.open(status.value), status)
    await store.open("pending")
    await store.pay(await store.open("paid"))
    shipped, job = await store.pay(await store.open("shipped"))
    await store.orders.ship(job, shipped.id, "sh-1")
    await store.orders.fail_unsent(await store.open("reopened"))
    await sweep_after(store, DAY - 1)
    assert await store.column("SELECT COUNT(*) FROM orders") == [8]
    await store.orders.move(await store.open("reopened"), OrderStatus.DECLINED)

    await sweep_after(store, 2)

    left = await store.column("SELECT idempotency_key FROM orders ORDER BY 1")
    assert left == ["paid", "pending", "reopened", "voiding"]
    assert await store.column("SELECT state FROM jobs") == ["running"]


async def test_batch_stays_whole_until_its_last_job_is_finished(store):
    size = 2 * ROWS_PER_DELETE + 1
    batch = await store.add_batch(size)
    [last] = await store.claim(1)
    await store.database.write(("UPDATE jobs SET state = 'done' WHERE state = 'waiting'", ()))
    await store.jobs.park(last, "rejected")

    await sweep_after(store, 2 * DAY)
    assert (await store.batches.get(batch.id)).jobs[JobState.DONE] == size - 1

    await store.jobs.retry(last.id, "kim", "")
    await store.jobs.finish(*await store.claim(), JobState.DONE)
    await sweep_after(store, 1)
    assert await store.batches.get(batch.id) is None
    assert await store.column("SELECT id FROM jobs") == []
