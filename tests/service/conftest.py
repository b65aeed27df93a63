import pytest
import pytest_asyncio

from tests.support.postgres import running_postgres
from tests.support.service import running_service

NEVER_OPENS = {"consecutive_failures": 100_000, "minimum_calls": 10_000, "window_calls": 10_000}
NO_MEMORY_OF_FAULTS = {
    "providers": {
        provider: {"operations": {operation: {"breaker": NEVER_OPENS}}}
        for provider, operation in (
            ("catalog", "product"),
            ("payments", "charge"),
            ("shipping", "ship"),
        )
    }
}


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Of an empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "shop.db")
    return request.getfixturevalue("postgres").new_database()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shop_of_the_module():
    async with running_service(NO_MEMORY_OF_FAULTS) as running:
        yield running


@pytest_asyncio.fixture(loop_scope="module")
async def shared_shop(shop_of_the_module):
    """One service for a whole file, healthy again after each test."""
    yield (shop := shop_of_the_module)
    await shop.sim.control.reset()
    for flag in (await shop.admin("GET", "/admin/status"))["flags_off"]:
        await shop.switch(flag, True)
