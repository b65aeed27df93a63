"""Keeps under a provider's rate limit: the one it states, or one learned from its 429s.

"Five in any second" is not a bucket of rate 5 and size 5: after a quiet moment that lets ten
through in one second. The bucket here is derived so that rate plus size stays under the limit, and
it starts empty, because the process before this one may just have used its share.
"""

import asyncio
import math
from collections import deque

from .bucket import TokenBucket
from .deadline import Clock
from .outcome import CallFailed, Outcome

RATE_SHARE = 0.9
BURST_SHARE = 0.05
LOWEST_LEARNED_RATE = 1.0
STRAY_SHARE = 0.05
"""429s rarer than this are not about our pace. Slowing down for each would never end."""
FEWEST_TO_REVEAL_A_LIMIT = 3
FIRST_DOUBLING_SECONDS = 10.0
"""A learned rate creeps up, ever faster, to find out whether the limit is still there."""
FORGET_AFTER_SECONDS = 30.0
LOOKAHEAD_SECONDS = 0.5
SHORTEST_SLEEP_SECONDS = 0.001


class RateLimit:
    def __init__(self, clock: Clock, stated: float | None = None, burst: int | None = None) -> None:
        self._clock = clock
        self._stated_rate = RATE_SHARE * stated if stated else math.inf
        self._burst = burst
        self._learned_rate = math.inf
        self._refused_at = self._paused_until = -math.inf
        self._accepted_at: deque[float] = deque()
        self._refusals_at: deque[float] = deque()
        self._bucket = TokenBucket(0, 1, clock, full=False)
        self._one_at_a_time = asyncio.Lock()
        self._waiting = 0
        if stated:
            self._follow_rate()

    @property
    def rate(self) -> float:
        """Calls a second; infinite when no limit is stated and none was met of late."""
        since_refusal = self._clock() - self._refused_at
        if since_refusal > FORGET_AFTER_SECONDS and not self._paused_for():
            return self._stated_rate
        growth = math.exp2((min(since_refusal, FORGET_AFTER_SECONDS) / FIRST_DOUBLING_SECONDS) ** 2)
        return min(self._stated_rate, self._learned_rate * growth)

    def room(self, wanted: int) -> int:
        """How many of `wanted` calls would get their turn soon."""
        if (rate := self.rate) == math.inf:
            return wanted
        soon = max(math.ceil(rate * LOOKAHEAD_SECONDS), int(self._bucket.tokens))
        return 0 if self._paused_for() else min(wanted, soon - self._waiting)

    async def wait_for_turn(self, patience: float) -> bool:
        """Returns whether there is a limit. If not, it has not waited."""
        if is_limited := self.rate < math.inf:
            await self._queue_for_token(patience)
        now = self._clock()
        self._accepted_at.append(now)
        _forget_before(now - 1, self._accepted_at)
        return is_limited

    def slow_down(self, retry_after: float) -> None:
        """Learns from a 429: the limit is about what the provider accepted in the last second."""
        now = self._clock()
        self._refusals_at.append(now)
        _forget_before(now - 1, self._refusals_at)
        _forget_before(now - 1, self._accepted_at)
        if self._accepted_at:
            self._accepted_at.pop()
        if not retry_after and self._refusals_are_stray(now):
            return
        accepted = max(LOWEST_LEARNED_RATE, RATE_SHARE * len(self._accepted_at))
        self._learned_rate, self._refused_at = min(self.rate, accepted), now
        self._paused_until = max(self._paused_until, now + retry_after)
        self._follow_rate()
        self._bucket.add(-self._bucket.tokens)

    def _refusals_are_stray(self, now: float) -> bool:
        knows_a_limit = now - self._refused_at <= FORGET_AFTER_SECONDS
        fewest = 1 if knows_a_limit else FEWEST_TO_REVEAL_A_LIMIT
        return len(self._refusals_at) < max(fewest, STRAY_SHARE * len(self._accepted_at))

    async def _queue_for_token(self, patience: float) -> None:
        if not self._waiting and not self._paused_for() and self._take_token():
            return
        shortfall = self._waiting + 1 - self._bucket.tokens
        if (wait := self._paused_for() + shortfall / self.rate) > patience:
            raise CallFailed(Outcome.THROTTLED, retry_after=wait)
        self._waiting += 1
        try:
            # Tokens are taken on waking, not booked ahead: sleepers woken late must not bunch up.
            async with asyncio.timeout(patience), self._one_at_a_time:
                while self._paused_for() or not self._take_token():
                    wait = self._paused_for() or (1 - self._bucket.tokens) / self.rate
                    await asyncio.sleep(max(wait, SHORTEST_SLEEP_SECONDS))
        except TimeoutError:
            raise CallFailed(Outcome.THROTTLED, retry_after=self._paused_for()) from None
        finally:
            self._waiting -= 1

    def _take_token(self) -> bool:
        return self._follow_rate() == math.inf or self._bucket.take()

    def _follow_rate(self) -> float:
        if (rate := self.rate) < math.inf:
            self._bucket.reshape(rate, self._burst or max(1, BURST_SHARE * rate))
        return rate

    def _paused_for(self) -> float:
        return max(0, self._paused_until - self._clock())


def _forget_before(moment: float, times: deque[float]) -> None:
    while times and times[0] <= moment:
        times.popleft()
