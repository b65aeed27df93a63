"""Finds how many calls a provider can serve at once, from latency alone.

A saturated provider queues calls, and so gets slower as we send more. A provider that is merely
slow takes as long however few we send. Latency cannot tell the two apart, but an experiment can:
lower the limit and see whether latency follows. Only that experiment, a probe, may raise the
baseline, so a standing queue is never taken for normal. Probes cost a saturated provider about
2% of its throughput.

This module picks the limit; `gate` enforces it.
"""

import math
from dataclasses import dataclass, field

from failsoft.policies.caller import Priority
from failsoft.policies.deadline import Clock

INITIAL_LIMIT = 24
LOWEST_LIMIT = 2
HEADROOM = 2.0
"""Calls sent for each one being served, so that a saturated provider is never left idle."""
BURST_ROOM = 3
"""While there is no queue, the limit stays this many times above the calls in flight."""
CALM_SLOWDOWN = 1.5
ALARMING_SLOWDOWN = 3.0
FEWEST_CALLS_TO_QUEUE = 4
"""With fewer in flight, a slowdown is not of our making."""

PROBE_EVERY_SECONDS = 7.0
PROBE_AGAIN_SECONDS = 1.0
PROBE_SHARE = 0.75
"""A routine probe sends this share of what the provider seems to serve at once."""
PROBE_STEP = 0.55
CLEAR_CHANGE = 0.82
"""A latency below this share of another is faster by more than noise."""

ROUND_CALLS = 12
QUIET_ROUND_CALLS = 3
QUIET_ROUND_SECONDS = 1.0
BASELINE_INERTIA_CALLS = 50
TIMEOUT_SHARE = 0.25
FORGET_AFTER_IDLE_SECONDS = 3.0
SHORTEST_LATENCY_SECONDS = 0.002
"""Anything quicker counts as this, since ratios of tiny latencies are all noise."""


@dataclass(slots=True)
class Ticket:
    epoch: int
    load: int
    """Calls in flight when this one started, itself included."""


@dataclass(slots=True)
class _Tally:
    """One operation's calls in a round."""

    priority: Priority
    calls: int = 0
    timeouts: int = 0
    load_sum: int = 0
    log_latency_sum: float = 0


@dataclass(slots=True)
class _Round:
    started_at: float
    calls_wanted: int
    calls: int = 0
    peak_load: int = 0
    tallies: dict[str, _Tally] = field(default_factory=dict)


@dataclass(slots=True)
class _Probe:
    slowdown_to_beat: float
    best_throughput: float


class AdaptiveLimit:
    def __init__(self, clock: Clock) -> None:
        self.in_flight = 0
        self._clock = clock
        self._limit = INITIAL_LIMIT
        self._baselines: dict[str, float] = {}
        self._epoch = 0
        self._probe: _Probe | None = None
        self._probe_due_at = self._last_finish_at = clock()
        self._round = _Round(clock(), ROUND_CALLS)

    @property
    def limit(self) -> int:
        if not self.in_flight and self._clock() - self._last_finish_at > FORGET_AFTER_IDLE_SECONDS:
            self._limit, self._probe = INITIAL_LIMIT, None
        return self._limit

    def start(self) -> Ticket:
        self.in_flight += 1
        return Ticket(self._epoch, self.in_flight)

    def finish(self) -> None:
        self.in_flight -= 1
        self._last_finish_at = self._clock()

    def observe(
        self,
        ticket: Ticket,
        operation: str,
        priority: Priority,
        seconds: float,
        *,
        own_delay: float = 0,
        timed_out: bool = False,
    ) -> None:
        """Learns from a call that was answered or timed out. `own_delay` of it was our own lag."""
        if ticket.epoch != self._epoch:
            return
        seconds = max(seconds - own_delay, min(seconds, self._baselines.get(operation, seconds)))
        current = self._round
        current.calls += 1
        current.peak_load = max(current.peak_load, ticket.load)
        tally = current.tallies.get(operation)
        if tally is None:
            tally = current.tallies[operation] = _Tally(priority)
        tally.priority = min(tally.priority, priority)
        tally.calls += 1
        tally.timeouts += timed_out
        tally.load_sum += ticket.load
        tally.log_latency_sum += math.log(max(seconds, SHORTEST_LATENCY_SECONDS))

        now = self._clock()
        quiet = now - current.started_at >= QUIET_ROUND_SECONDS
        if current.calls >= (QUIET_ROUND_CALLS if quiet else current.calls_wanted):
            self._judge(current, now)
            self._round = _Round(now, max(ROUND_CALLS, min(self.in_flight, self._limit)))

    def _judge(self, finished: _Round, now: float) -> None:
        # The operation that matters most decides, so that slow statements do not throttle charges.
        operation, tally = min(
            finished.tallies.items(),
            key=lambda each: (each[1].calls < QUIET_ROUND_CALLS, each[1].priority, -each[1].calls),
        )
        load = tally.load_sum / tally.calls
        if tally.timeouts > TIMEOUT_SHARE * tally.calls:
            self._probe, self._probe_due_at = None, now
            self._cut_to(load / 2)
            return
        latency = math.exp(tally.log_latency_sum / tally.calls)
        baseline = self._baselines.setdefault(operation, latency)
        slowdown = latency / baseline

        if self._probe:
            self._continue_probe(self._probe, operation, load, latency, now)
        elif slowdown < CALM_SLOWDOWN:
            weight = tally.calls / (tally.calls + BASELINE_INERTIA_CALLS)
            self._baselines[operation] *= min(slowdown, 1) ** weight
            wanted = max(INITIAL_LIMIT, BURST_ROOM * finished.peak_load)
            self._limit = min(wanted, math.ceil(self._limit * HEADROOM / max(slowdown, 1)))
        elif load < FEWEST_CALLS_TO_QUEUE and slowdown > ALARMING_SLOWDOWN:
            self._baselines[operation] = latency
        elif slowdown > ALARMING_SLOWDOWN:
            self._probe = _Probe(slowdown, load / latency)
            self._cut_to(load * PROBE_STEP)
        elif finished.peak_load >= self._limit and now >= self._probe_due_at:
            self._probe = _Probe(1, load / latency)
            self._cut_to(load / slowdown * PROBE_SHARE)

    def _continue_probe(
        self, probe: _Probe, operation: str, load: float, latency: float, now: float
    ) -> None:
        slowdown = latency / self._baselines[operation]
        probe.best_throughput = max(probe.best_throughput, load / latency)
        if slowdown < CLEAR_CHANGE * probe.slowdown_to_beat and self._limit > LOWEST_LIMIT:
            probe.slowdown_to_beat = slowdown
            self._cut_to(load * PROBE_STEP)
            return
        # Sending less no longer makes it quicker: this is the provider's own latency. By Little's
        # law, that times the best throughput seen is how many calls it serves at once.
        self._baselines[operation] = latency
        self._limit = max(LOWEST_LIMIT, math.ceil(HEADROOM * probe.best_throughput * latency))
        self._probe = None
        as_expected = CLEAR_CHANGE < slowdown < 1 / CLEAR_CHANGE
        self._probe_due_at = now + (PROBE_EVERY_SECONDS if as_expected else PROBE_AGAIN_SECONDS)

    def _cut_to(self, limit: float) -> None:
        self._limit = max(LOWEST_LIMIT, min(self._limit, round(limit)))
        self._epoch += 1  # calls that started under the old limit say nothing about the new one
