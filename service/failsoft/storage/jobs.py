"""The durable queue.

A running job's `due_at` is the end of its lease, so a dead holder's job simply falls due again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from failsoft.domain.jobs import Job, JobKind, JobState, JobSummary
from failsoft.storage.database import SKIP_LOCKED, Database, Statement, unindexed

_DUE = """
    FROM jobs WHERE destination = $1 AND state IN ('waiting', 'running') AND due_at <= $2
    ORDER BY due_at
"""
_HELD = f"id = $1 AND runs = $2 AND {unindexed('state')} = 'running'"
_PARKED = f"id = $1 AND {unindexed('state')} = 'dead'"
UNFINISHED = "state IN ('waiting', 'running', 'dead')"

_CLAIM = f"""
    WITH due AS MATERIALIZED (SELECT id {_DUE} LIMIT $4 {SKIP_LOCKED})
    UPDATE jobs SET state = 'running', runs = runs + 1, due_at = $3 WHERE id IN (SELECT id FROM due)
    RETURNING id, kind, destination, payload, runs, traceparent
"""
_PUT_BACK = f"UPDATE jobs SET state = $3, due_at = $4, last_error = $5 WHERE {_HELD}"


def completion(job: Job, state: JobState = JobState.DONE) -> Statement:
    sql = f"UPDATE jobs SET state = $3, payload = '', last_error = NULL WHERE {_HELD}"
    return sql, (job.id, job.runs, state.value)


@dataclass(frozen=True)
class Jobs:
    database: Database
    now: Callable[[], float]

    async def claim(self, destination: str, most: int, lease: float) -> list[Job]:
        now = self.now()
        if not await self.database.read(f"SELECT 1 {_DUE} LIMIT 1", destination, now):
            return []
        [rows] = await self.database.write((_CLAIM, (destination, now, now + lease, most)))
        return [Job(job_id, JobKind(kind), *rest) for job_id, kind, *rest in rows]

    async def finish(self, job: Job, state: JobState) -> None:
        await self.database.write(completion(job, state))

    async def reschedule(self, job: Job, wait: float, error: str | None) -> None:
        await self.database.write(
            (_PUT_BACK, (job.id, job.runs, "waiting", self.now() + wait, error))
        )

    async def park(self, job: Job, error: str) -> None:
        await self.database.write((_PUT_BACK, (job.id, job.runs, "dead", self.now(), error)))

    async def retry(self, job_id: str, actor: str, reason: str) -> bool:
        """Puts a parked job back in the queue, under the same key. False if it is not parked."""
        now = self.now()
        entry = f"SELECT $2, $3, 'retry', id, $4 FROM jobs WHERE {_PARKED} {SKIP_LOCKED}"
        _, revived = await self.database.write(
            (f"INSERT INTO audit {entry}", (job_id, now, actor, reason)),
            (
                f"UPDATE jobs SET state = 'waiting', due_at = $2 WHERE {_PARKED} RETURNING id",
                (job_id, now),
            ),
        )
        return bool(revived)

    async def unfinished(self, state: JobState, most: int) -> list[JobSummary]:
        columns = JobSummary.__annotations__
        sql = f"""
            SELECT {", ".join(columns)}
            FROM jobs WHERE {UNFINISHED} AND state = $1 ORDER BY kind, created_at LIMIT $2
        """
        rows = await self.database.scan(sql, state.value, most)
        return [cast("JobSummary", dict(zip(columns, row, strict=True))) for row in rows]
