"""Counts the unfinished work in the background, so that no scrape or status page has to."""

from collections.abc import Callable

from failsoft.domain.jobs import JobKind, JobState
from failsoft.domain.orders import OrderStatus
from failsoft.storage.database import Database
from failsoft.storage.jobs import UNFINISHED

UNFINISHED_STATES = (JobState.WAITING, JobState.RUNNING, JobState.DEAD)
UNSETTLED_STATUSES = (OrderStatus.PENDING, OrderStatus.VOIDING)

_JOBS = f"""
    SELECT kind, state, COUNT(*), MIN(created_at) FROM jobs WHERE {UNFINISHED} GROUP BY state, kind
"""
_ORDERS = """
    SELECT status, COUNT(*), MIN(created_at) FROM orders
    WHERE status IN ('pending', 'voiding') GROUP BY status
"""


class Census:
    def __init__(self, database: Database, now: Callable[[], float]) -> None:
        self._database = database
        self._now = now
        self._jobs: dict[tuple[str, str], tuple[int, float]] = {}
        self._orders: dict[str, tuple[int, float]] = {}

    async def take(self) -> None:
        jobs, orders = await self._database.scan(_JOBS), await self._database.scan(_ORDERS)
        self._jobs = {(kind, state): (count, oldest) for kind, state, count, oldest in jobs}
        self._orders = {status: (count, oldest) for status, count, oldest in orders}
        # Only a write can show that storage is down, or up again, while no shopper is writing.
        await self._database.write(("UPDATE heartbeat SET at = $1", (self._now(),)))

    def jobs(self, kind: JobKind) -> dict[JobState, int]:
        return {state: self._jobs.get((kind, state), (0, 0))[0] for state in UNFINISHED_STATES}

    def orders(self) -> dict[OrderStatus, int]:
        return {status: self._orders.get(status, (0, 0))[0] for status in UNSETTLED_STATUSES}

    def oldest_job_age(self, kind: JobKind) -> float:
        live = [(kind, JobState.WAITING), (kind, JobState.RUNNING)]
        return self._age([self._jobs[key][1] for key in live if key in self._jobs])

    def oldest_order_age(self) -> float:
        return self._age([oldest for _, oldest in self._orders.values()])

    def _age(self, created: list[float]) -> float:
        return max(0, self._now() - min(created)) if created else 0
