"""Every policy around one operation of one provider, in order:

    kill switch → deadline → retry → breaker → limiter and bulkhead → rate limit → attempt

Business code sees a guard and nothing of its parts. What happens is told to a listener.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from .breaker import Breaker, Verdict
from .caller import Caller, Priority
from .deadline import Clock
from .gate import Gate, Lane
from .limiter import Ticket
from .outcome import ANSWERED, FAULTS, TRANSIENT, CallFailed, Outcome
from .rate_limit import RateLimit
from .retry import Decision, Retry

T = TypeVar("T")
Send = Callable[[float], Awaitable[T]]
"""Makes one attempt. It gives up after the seconds it is handed, and fails with CallFailed."""

TYPICAL_SMOOTHING = 0.1
NEEDED_OVER_TYPICAL = 1.5
SHORTEST_ATTEMPT_SECONDS = 0.01
FAIR_SHARE_OF_TIMEOUT = 0.5
"""An attempt that the deadline cut shorter than this is not the provider's timeout."""


class GuardListener(Protocol):
    def refused(self, outcome: Outcome) -> None: ...

    def sending(self, attempt: int) -> Any:
        """Returns whatever it wants handed to `ended`."""

    def ended(self, token: Any, outcome: Outcome, seconds: float, detail: str) -> None: ...

    def retry_decided(self, decision: Decision, pause: float) -> None: ...


@dataclass(kw_only=True, slots=True)
class Guard:
    provider: str
    operation: str
    timeout: float
    slow_after: float
    is_on: Callable[[], bool]
    retry: Retry
    breaker: Breaker
    gate: Gate
    lane: Lane
    rate_limit: RateLimit
    own_delay: Callable[[], float]
    clock: Clock
    listener: GuardListener

    async def call(self, caller: Caller, send: Send[T]) -> T:
        self.retry.earn()
        attempt, sent = 1, False
        while True:
            try:
                return await self._attempt(caller, send, attempt)
            except CallFailed as failure:
                failure.provider = self.provider
                failure.sent = sent = sent or failure.sent
                if failure.outcome not in TRANSIENT:
                    raise
                spare = caller.deadline.remaining - self._time_needed()
                decision, pause = self.retry.decide(attempt, failure.retry_after, spare)
                self.listener.retry_decided(decision, pause)
                if decision is not Decision.RETRIED:
                    raise
            await asyncio.sleep(pause)
            attempt += 1

    def room(self) -> int:
        """How many background calls could start soon, so that workers claim no more."""
        if not self.is_on():
            return 0
        return max(0, self.breaker.room(self.rate_limit.room(self.lane.room(Priority.BATCH))))

    async def _attempt(self, caller: Caller, send: Send[T], attempt: int) -> T:
        epoch: int | None = None
        ticket: Ticket | None = None
        try:
            try:
                patience = self._patience(caller, Outcome.DEADLINE)
                epoch = self.breaker.admit()
                ticket = await self.gate.enter(self.lane, caller, patience)
                patience = caller.priority.line_share * self._patience(caller, Outcome.OVERLOADED)
                was_limited = await self.rate_limit.wait_for_turn(patience)
                self.breaker.confirm(epoch)
                if was_limited:
                    self._patience(caller, Outcome.THROTTLED)
            except CallFailed as refusal:
                self.listener.refused(refusal.outcome)
                raise
            # From here `_send` gives the breaker its verdict.
            admitted_in, epoch = epoch, None
            return await self._send(caller, send, attempt, admitted_in, ticket)
        finally:
            if epoch is not None:
                self.breaker.record(epoch, Verdict.IGNORED)
            if ticket:
                self.gate.leave(self.lane)

    def _patience(self, caller: Caller, too_late: Outcome) -> float:
        """How long an attempt may still wait. Asked after each wait, so it can refuse afresh."""
        if not self.is_on():
            raise CallFailed(Outcome.SWITCHED_OFF)
        spare = caller.deadline.remaining - self._time_needed()
        if spare < 0:
            raise CallFailed(too_late)
        return min(spare, self.timeout)

    def _time_needed(self) -> float:
        typical = NEEDED_OVER_TYPICAL * self.lane.typical_seconds + SHORTEST_ATTEMPT_SECONDS
        # Capped, or a slow spell would refuse the very calls that could show it to be over.
        return min(typical, FAIR_SHARE_OF_TIMEOUT * self.timeout)

    async def _send(
        self, caller: Caller, send: Send[T], attempt: int, epoch: int, ticket: Ticket
    ) -> T:
        allowed = max(SHORTEST_ATTEMPT_SECONDS, min(self.timeout, caller.deadline.remaining))
        outcome, detail = Outcome.CANCELLED, ""
        token = self.listener.sending(attempt)
        started = self.clock()
        try:
            answer = await send(allowed)
            outcome = Outcome.SUCCESS
            return answer
        except CallFailed as failure:
            outcome, detail = failure.outcome, failure.detail
            if outcome is Outcome.RATE_LIMITED:
                self.rate_limit.slow_down(failure.retry_after)
            raise
        finally:
            seconds = self.clock() - started
            if outcome is Outcome.TIMEOUT and allowed < FAIR_SHARE_OF_TIMEOUT * self.timeout:
                self.breaker.record(epoch, Verdict.IGNORED)
            else:
                self.breaker.record(epoch, self._learn(caller, ticket, outcome, seconds))
            self.listener.ended(token, outcome, seconds, detail)

    def _learn(self, caller: Caller, ticket: Ticket, outcome: Outcome, seconds: float) -> Verdict:
        timed_out = outcome is Outcome.TIMEOUT
        if outcome not in ANSWERED and not timed_out:
            return Verdict.FAILED if outcome in FAULTS else Verdict.IGNORED
        own_delay, lane = self.own_delay(), self.lane
        # A no can be much quicker than a yes, and would make ordinary answers look queued.
        if outcome is not Outcome.REJECTED:
            lane.limiter.observe(
                ticket,
                self.operation,
                caller.priority,
                seconds,
                own_delay=own_delay,
                timed_out=timed_out,
            )
        if timed_out:
            return Verdict.FAILED
        weight = TYPICAL_SMOOTHING if lane.typical_seconds else 1
        lane.typical_seconds += weight * (seconds - lane.typical_seconds)
        return Verdict.SLOW if seconds - own_delay >= self.slow_after else Verdict.GOOD
