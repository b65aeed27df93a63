"""Stand-ins for the policies. Each does what happens when nobody has thought about it."""

import math
import sys

from failsoft.policies.breaker import Breaker, Verdict
from failsoft.policies.caller import Caller, Priority
from failsoft.policies.door import Door
from failsoft.policies.gate import Gate, Lane
from failsoft.policies.limiter import AdaptiveLimit, Ticket
from failsoft.policies.rate_limit import RateLimit
from failsoft.policies.retry import Decision, Retry

IMMEDIATE_ATTEMPTS = 3
NO_LIMIT = 10_000


class ImmediateRetry(Retry):
    def decide(self, attempt: int, retry_after: float, spare: float) -> tuple[Decision, float]:
        return Decision.RETRIED if attempt < IMMEDIATE_ATTEMPTS else Decision.ATTEMPTS_SPENT, 0


class NoRetry(Retry):
    def decide(self, attempt: int, retry_after: float, spare: float) -> tuple[Decision, float]:
        return Decision.ATTEMPTS_SPENT, 0


class NoBreaker(Breaker):
    def record(self, epoch: int, verdict: Verdict) -> None:
        pass


class NoLimit(AdaptiveLimit):
    @property
    def limit(self) -> int:
        return NO_LIMIT


class FirstComeGate(Gate):
    """A connection pool: everyone waits in one line, for as long as it takes."""

    async def enter(self, lane: Lane, caller: Caller, patience: float) -> Ticket:
        if lane.free > 0:
            return lane.take()
        return await self._wait(lane, lane.lines[Priority.BATCH], caller.deadline.remaining)


class NoRateLimit(RateLimit):
    @property
    def rate(self) -> float:
        return math.inf

    def slow_down(self, retry_after: float) -> None:
        pass


class NoDoor(Door):
    def __init__(self) -> None:
        super().__init__(max_lag=math.inf, max_in_flight=sys.maxsize)
