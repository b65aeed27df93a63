"""Runs the durable queue: one loop a destination, so a slow bank holds up only its own jobs."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from failsoft.checkout.back_office import DESTINATIONS
from failsoft.checkout.shop import Shop
from failsoft.domain.jobs import Job, JobState
from failsoft.policies.caller import Priority
from failsoft.policies.outcome import CallFailed, Outcome
from failsoft.storage.database import StorageError
from failsoft.storage.jobs import Jobs
from failsoft.telemetry.tracing import Tracing
from failsoft.telemetry.work import WorkMeters
from failsoft.workers.claiming import backoff, keep_claiming

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobRunner:
    shop: Callable[[], Shop]
    jobs: Jobs
    meters: WorkMeters
    tracing: Tracing
    random: Random
    is_draining: Callable[[], bool]
    is_on_duty: Callable[[str], bool]

    async def serve(self, destination: str) -> None:
        def room() -> int:
            shop = self.shop()
            return shop.room_at(shop.guards[destination, DESTINATIONS[destination]])

        async def claim(most: int) -> list[Job]:
            return await self.jobs.claim(destination, most, self.shop().settings.worker_lease)

        await keep_claiming(
            room=room,
            claim=claim,
            work=self.run,
            is_draining=self.is_draining,
            is_on_duty=lambda: self.is_on_duty(destination),
        )

    async def run(self, job: Job) -> None:
        # If the result cannot be stored, the lease runs out and the job runs again under its key.
        with self.tracing.background(f"job {job.kind}", job.traceparent), suppress(StorageError):
            try:
                self.meters.job_ran(job.kind, await self._try(job))
            except asyncio.CancelledError:
                with suppress(StorageError):
                    await self.jobs.reschedule(job, 0, None)
                raise

    async def _try(self, job: Job) -> JobState:
        shop = self.shop()
        try:
            caller = shop.caller(Priority.BATCH, shop.settings.deadlines.job)
            return await shop.back_office.do(job, caller)
        except CallFailed as failure:
            if failure.outcome is Outcome.REJECTED:
                log.error("job parked", extra={"job": job.id, "cause": str(failure)})
                await self.jobs.park(job, str(failure))
                return JobState.DEAD
            wait = backoff(job.runs if failure.sent else 1, failure.retry_after, self.random)
            await self.jobs.reschedule(job, wait, str(failure))
        except StorageError:
            await self.jobs.reschedule(job, backoff(job.runs, 0, self.random), "storage")
        except Exception as error:
            log.exception("job failed", extra={"job": job.id})
            await self.jobs.reschedule(job, backoff(job.runs, 0, self.random), type(error).__name__)
        return JobState.WAITING
