"""A circuit breaker: stop calling what keeps failing, and let one probe at a time test it.

aiobreaker holds the state, counts consecutive failures and tells the listeners. Alone it would
admit everyone while half open, let a late result flip a newer state and read the wall clock, so
this module decides who may call and when, and hands aiobreaker only verdicts that still count.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from aiobreaker.circuitbreaker import CircuitBreaker
from aiobreaker.listener import CircuitBreakerListener
from aiobreaker.state import CircuitBreakerError

from .deadline import Clock
from .outcome import CallFailed, Outcome


class BreakerState(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half_open"


class Verdict(Enum):
    GOOD = auto()
    SLOW = auto()
    FAILED = auto()
    IGNORED = auto()
    """Says nothing about the provider: a local refusal, a 429, a caller who left."""


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    failure_rate: float
    slow_rate: float
    window_calls: int
    window: float
    minimum_calls: int
    consecutive_failures: int
    open_for: float
    probes: int


class Breaker(CircuitBreakerListener):
    def __init__(
        self, thresholds: Thresholds, clock: Clock, on_change: Callable[[BreakerState], None]
    ) -> None:
        self._thresholds = thresholds
        self._clock = clock
        self._on_change = on_change
        self._circuit = CircuitBreaker(thresholds.consecutive_failures, listeners=[self])
        self._epoch = 0
        self._enter(BreakerState.CLOSED)

    @property
    def state(self) -> BreakerState:
        if self._state is BreakerState.OPEN and self._clock() >= self._probe_at:
            self._circuit.half_open()  # type: ignore[no-untyped-call]
        return self._state

    def room(self, wanted: int) -> int:
        """How many of `wanted` calls would be admitted now."""
        state = self.state
        if state is BreakerState.CLOSED:
            return wanted
        return min(wanted, int(state is BreakerState.HALF_OPEN and not self._probe_is_out))

    def admit(self) -> int:
        """A pass, which must come back through `record` whatever happens to the call."""
        if self._state is not BreakerState.CLOSED:
            if not self.room(1):
                raise self._refusal()
            self._probe_is_out = True
        return self._epoch

    def confirm(self, epoch: int) -> None:
        """Refuses a call whose breaker opened while it waited for a slot."""
        if epoch != self._epoch and self._state is not BreakerState.CLOSED:
            raise self._refusal()

    def record(self, epoch: int, verdict: Verdict) -> None:
        if epoch != self._epoch:
            return
        self._probe_is_out = False
        if verdict is Verdict.IGNORED:
            return
        if self._state is BreakerState.HALF_OPEN:
            self._good_probes += verdict is Verdict.GOOD
            if verdict is not Verdict.GOOD or self._good_probes >= self._thresholds.probes:
                self._tell_circuit(failed=verdict is not Verdict.GOOD)
        elif self._window_is_bad_with(verdict):
            self._circuit.open()  # type: ignore[no-untyped-call]
        elif verdict is Verdict.FAILED or self._circuit.fail_counter:
            self._tell_circuit(failed=verdict is Verdict.FAILED)

    def state_change(self, breaker: Any, old: Any, new: Any) -> None:
        """Called by aiobreaker."""
        self._epoch += 1
        self._enter(BreakerState[new.state.name])
        self._on_change(self._state)

    def _enter(self, state: BreakerState) -> None:
        self._state = state
        self._probe_at = self._clock() + self._thresholds.open_for
        self._probe_is_out = False
        self._good_probes = 0
        self._window: deque[tuple[float, Verdict]] = deque(maxlen=self._thresholds.window_calls)

    def _window_is_bad_with(self, verdict: Verdict) -> bool:
        now, thresholds = self._clock(), self._thresholds
        self._window.append((now, verdict))
        if verdict is Verdict.GOOD:
            return False
        recent = [each for at, each in self._window if now - at <= thresholds.window]
        rate = thresholds.failure_rate if verdict is Verdict.FAILED else thresholds.slow_rate
        enough = len(recent) >= thresholds.minimum_calls
        return enough and recent.count(verdict) >= rate * len(recent)

    def _tell_circuit(self, *, failed: bool) -> None:
        def verdict() -> None:
            if failed:
                raise CallFailed(Outcome.ERROR)

        with suppress(CallFailed, CircuitBreakerError):
            self._circuit.call(verdict)

    def _refusal(self) -> CallFailed:
        wait = self._probe_at - self._clock() if self._state is BreakerState.OPEN else 0
        return CallFailed(Outcome.BREAKER_OPEN, retry_after=wait)
