"""Removes finished orders, batches and jobs once they are old. Unfinished ones stay for good.

Ids sort by age, so the old rows are a range of the primary key and need no index of their own.
"""

from collections.abc import Callable
from dataclasses import dataclass

from failsoft.domain.ids import BATCH, ORDER, first_id_at
from failsoft.storage.database import Database
from failsoft.storage.jobs import UNFINISHED

ROWS_PER_DELETE = 200
"""Few, because checkouts wait for the same disk."""

_FINISHED_JOB = """
    state IN ('done', 'declined')
    AND NOT EXISTS (SELECT 1 FROM batches WHERE batches.id = jobs.batch_id)
"""
_FINISHED = (
    ("orders", ORDER, "status IN ('shipped', 'declined', 'failed', 'voided')"),
    ("jobs", ORDER, _FINISHED_JOB),
    # A batch's progress is counted from its jobs, so they go only after it has.
    (
        "batches",
        BATCH,
        f"NOT EXISTS (SELECT 1 FROM jobs WHERE batch_id = batches.id AND {UNFINISHED})",
    ),
    ("jobs", BATCH, _FINISHED_JOB),
)


@dataclass(frozen=True)
class Retention:
    database: Database
    seconds: float
    now: Callable[[], float]

    async def sweep(self) -> None:
        cutoff = max(0, self.now() - self.seconds)
        for table, prefix, finished in _FINISHED:
            old = f"FROM {table} WHERE id > $1 AND id <= $2 AND created_at < $3 AND {finished}"
            find = f"SELECT id {old} ORDER BY id LIMIT {ROWS_PER_DELETE}"
            after, end = first_id_at(prefix, 0), first_id_at(prefix, cutoff)
            while rows := await self.database.scan(find, after, end, cutoff):
                last = rows[-1][0]
                await self.database.write((f"DELETE {old}", (after, last, cutoff)))
                after = last
