"""While the database fails: a 503 before any charge, pages go on, and it heals by itself."""

import asyncio
import signal
import sqlite3
import threading
from contextlib import asynccontextmanager, closing, suppress

import asyncpg
import psutil
import pytest

from failsoft.settings.schema import StorageSettings
from failsoft.storage import database as storage
from failsoft.storage.opening import open_database
from failsoft.storage.sqlite import Sqlite
from tests.support.service import running_service
from tests.support.waiting import eventually

SETTINGS = {"storage": {"timeout": "1s"}, "orders": {"lease_margin": "1ms"}}


@pytest.fixture(autouse=True)
def quick_recovery(monkeypatch):
    monkeypatch.setattr(storage, "UP_AFTER_SECONDS", 1)


@pytest.fixture
def writers(monkeypatch):
    """Each Sqlite that has committed, the service's own last."""
    seen, flush = [], Sqlite._flush
    monkeypatch.setattr(Sqlite, "_flush", lambda self: (seen.append(self), flush(self)))
    return seen


async def sell(shop, key=None):
    """A busy machine can outlast the short timeout too, so this repeats as a client would."""

    async def sale():
        answer = await shop.checkout(key or "before")
        return answer if answer.status == 201 else None

    return await eventually(sale)


async def ride_out(shop, outage):
    await sell(shop)
    await eventually(lambda: switched_off(shop))

    async with outage:
        charges = await shop.received("payments")
        refusal = await shop.checkout("during")
        assert (refusal.status, refusal["reason"]) == (503, "storage")
        assert "retry-after" in refusal.headers
        assert await shop.received("payments") == charges
        page = await shop.get("/products/SKU-001")
        assert [each["reason"] for each in page["degraded"]] == ["switched_off"]
        await shop.until_metric("failsoft_storage_up", 0)
        assert (await shop.get("/readyz")).status == 200

    await shop.until_metric("failsoft_storage_up", 1)
    sale = await sell(shop, "during")
    assert len(await shop.rows("charges", sale["id"])) == 1


async def switched_off(shop):
    change = {"enabled": False, "reason": "a test"}
    return (await shop.admin("PUT", "/admin/flags/reviews", change)).status == 200


async def test_sqlite_locked_by_another_program():
    @asynccontextmanager
    async def locked():
        with closing(sqlite3.connect(shop.database, check_same_thread=False)) as other:
            await asyncio.to_thread(other.execute, "BEGIN IMMEDIATE")
            yield

    async with running_service(SETTINGS) as shop:
        await ride_out(shop, locked())


async def test_sqlite_out_of_space(writers):
    @asynccontextmanager
    async def full():
        # A cap on pages gives SQLITE_FULL, as a full disk does. The trigger makes each order need
        # new pages, rather than only one in twenty.
        database = writers[-1]
        grow = "BEGIN INSERT INTO audit VALUES (0, '', '', '', zeroblob(100000)); END"
        await database.write(
            (f"CREATE TRIGGER grow AFTER INSERT ON orders {grow}", ()),
            ("PRAGMA max_page_count = 1", ()),
        )
        yield
        await database.write(("PRAGMA max_page_count = 1000000", ()))

    async with running_service(SETTINGS) as shop:
        await ride_out(shop, full())


async def test_order_whose_commit_outlasted_its_503_is_never_charged(monkeypatch):
    disk_answers, flush = threading.Event(), Sqlite._flush

    def hang_on_an_order(self):
        if self._writer.execute("SELECT 1 FROM orders").fetchall():
            disk_answers.wait(60)
        flush(self)

    async with running_service(SETTINGS) as shop:
        monkeypatch.setattr(Sqlite, "_flush", hang_on_an_order)
        try:
            answers = [await shop.checkout() for _ in range(3)]
            assert (await shop.get("/products/SKU-001")).status == 200
        finally:
            disk_answers.set()

        async def failed():
            with closing(sqlite3.connect(shop.database)) as other:
                return other.execute("SELECT status FROM orders").fetchall() == [("failed",)]

        assert [answer.status for answer in answers] == [503] * 3
        assert any(answer.json.get("in_doubt") for answer in answers)
        await eventually(failed)
        assert await shop.received("payments") == 0


@pytest.mark.parametrize(
    ("name", "in_doubt"), [("SQLITE_IOERR_FSYNC", True), ("SQLITE_FULL", False)]
)
async def test_failed_commit_is_in_doubt_only_if_all_of_it_was_written(
    name, in_doubt, tmp_path, monkeypatch
):
    def fail(self):
        self._writer.rollback()
        error = sqlite3.OperationalError("disk")
        error.sqlite_errorname = name
        raise error

    async with open_database(str(tmp_path / "shop.db"), StorageSettings()) as database:
        monkeypatch.setattr(Sqlite, "_flush", fail)
        with pytest.raises(storage.StorageError) as failure:
            await database.write(("UPDATE heartbeat SET at = 1", ()))

    assert failure.value.in_doubt == in_doubt


async def test_long_line_for_postgres_is_refused_and_costs_no_connection(postgres):
    settings = StorageSettings(timeout="6s", connections=1)
    async with open_database(postgres.new_database(), settings) as database:
        before = await database.read("SELECT pg_backend_pid()")

        first, second = await asyncio.gather(
            *(database.read("SELECT pg_sleep(3.1)") for _ in range(2)), return_exceptions=True
        )

        assert not isinstance(first, Exception)
        assert isinstance(second, storage.StorageError)
        assert await database.read("SELECT pg_backend_pid()") == before


async def test_postgres_that_is_stopped(postgres):
    @asynccontextmanager
    async def stopped():
        await asyncio.to_thread(postgres.stop)
        try:
            yield
        finally:
            await asyncio.to_thread(postgres.start)

    async with running_service(SETTINGS, database=postgres.new_database()) as shop:
        await ride_out(shop, stopped())


async def test_postgres_that_hangs(postgres):
    def send(processes, number):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    @asynccontextmanager
    async def frozen():
        other = await asyncpg.connect(shop.database)
        server = psutil.Process(other.get_server_pid()).parent()
        await other.close()
        server.suspend()
        try:
            send(server.children(), signal.SIGSTOP)
            yield
        finally:
            send([*server.children(), server], signal.SIGCONT)

    async with running_service(SETTINGS, database=postgres.new_database()) as shop:
        await ride_out(shop, frozen())


async def test_postgres_with_a_locked_table(postgres):
    @asynccontextmanager
    async def locked():
        other = await asyncpg.connect(shop.database)
        try:
            await other.execute("BEGIN; LOCK TABLE orders")
            yield
        finally:
            await other.close()

    async with running_service(SETTINGS, database=postgres.new_database()) as shop:
        await ride_out(shop, locked())


async def test_database_that_fails_after_the_charge_gives_a_202_and_the_order_ships(postgres):
    settings = SETTINGS | {
        "deadlines": {"checkout": "3s", "inline_shipping": "1s"},
        "providers": {
            "catalog": {"operations": {"product": {"timeout": "2s"}}},
            "payments": {"operations": {"charge": {"timeout": "2s"}}},
        },
    }
    async with running_service(settings, database=postgres.new_database()) as shop:
        other = await asyncpg.connect(shop.database)
        await other.execute("BEGIN; LOCK TABLE jobs")

        async def pending():
            answer = await shop.checkout("charged")
            return answer if answer.status == 202 else None

        sale = await eventually(pending)
        await other.close()

        await shop.until(sale.headers["location"], status="shipped")
        assert len(await shop.rows("charges", sale["id"])) == 1
