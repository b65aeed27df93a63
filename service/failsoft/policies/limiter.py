"""Finds how many calls a provider can serve at once, from latency alone.

A saturated provider queues calls, and so gets slower as we send more. A provider that is merely
slow takes as long however few we send. One latency cannot tell the two apart, but two at different
loads can. The baseline rises only on such evidence, so a standing queue is never taken for normal.
When the traffic does not supply the evidence, a probe does: it lowers the limit for a moment to
see whether latency follows. Probes cost a saturated provider about 2% of its throughput.

This module picks the limit; `gate` enforces it.
"""

import math
from dataclasses import dataclass

from .caller import Priority
from .deadline import Clock
from .rounds import ROUND_CALLS, Round, Sample, Tally, mean_load, typical_latency

INITIAL_LIMIT = 24
LOWEST_LIMIT = 2
HEADROOM = 2.0
"""Calls sent for each one being served, so that a saturated provider is never left idle."""
BURST_ROOM = 3
"""As traffic falls, the limit follows it down to this many times the calls in flight."""

CALM_SLOWDOWN = 1.5
"""Latency over the baseline. Below this the limit may grow."""
ALARMING_SLOWDOWN = 2.8
"""Above this for two rounds, the limit is cut. Between the two it holds."""
CLEAR_CHANGE = 0.82
"""A latency or load below this share of another differs by more than noise."""
FEWEST_CALLS_TO_QUEUE = 4
TIMEOUT_SHARE = 0.25
BASELINE_INERTIA_CALLS = 100

PROBE_EVERY_SECONDS = 8.0
PROBE_AGAIN_SECONDS = 1.0
PROBE_SHARE = 0.8
"""A routine probe sends this share of what the provider seems to serve at once."""
PROBE_STEP = 0.6
FORGET_AFTER_IDLE_SECONDS = 15.0
"""Longer than a breaker stays open, or each closing would flood a small provider anew."""


@dataclass(slots=True)
class Ticket:
    epoch: int
    load: int


@dataclass(slots=True)
class _Probe:
    """What was seen before the limit was lowered."""

    load: float
    latency: float
    doubts_baseline: bool
    """If so it goes on down for as long as latency follows, even past the baseline."""


class AdaptiveLimit:
    def __init__(self, clock: Clock) -> None:
        self.in_flight = 0
        self._clock = clock
        self._limit = self._limit_before_probe = INITIAL_LIMIT
        self._baselines: dict[str, float] = {}
        self._epoch = 0
        self._alarmed = False
        self._probe: _Probe | None = None
        self._probe_due_at = self._last_finish_at = clock()
        self._round = Round(clock())

    @property
    def limit(self) -> int:
        if not self.in_flight and self._clock() - self._last_finish_at > FORGET_AFTER_IDLE_SECONDS:
            self._limit, self._probe, self._round = INITIAL_LIMIT, None, Round(self._clock())
        return self._limit

    @property
    def usual_limit(self) -> int:
        """For estimates that look further ahead than a probe lasts."""
        return self._limit_before_probe if self._probe else self.limit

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
        self._round.add(operation, priority, Sample(ticket.load, seconds), timed_out)
        if self._round.is_complete(now := self._clock()):
            self._judge(self._round.lead())
            # The first answers after a cut are the lucky ones, so a probe waits for a full set.
            self._round = Round(now, max(ROUND_CALLS, self._limit if self._probe else 0))

    def _judge(self, tally: Tally) -> None:
        samples, operation = tally.samples, tally.operation
        load, latency = mean_load(samples), typical_latency(samples)
        was_alarmed, self._alarmed = self._alarmed, False
        if tally.timeouts > TIMEOUT_SHARE * len(samples):
            self._start_probe(_Probe(load, latency, doubts_baseline=True), PROBE_STEP)
            return
        if operation not in self._baselines:  # the very first round may have been queued already
            self._baselines[operation] = typical_latency(_by_load(samples)[:FEWEST_CALLS_TO_QUEUE])
        baseline = self._baselines[operation]
        if self._probe:
            self._read_probe(self._probe, operation, load, latency)
        elif latency < CALM_SLOWDOWN * baseline:
            self._grow(tally, load, latency / baseline)
        elif latency > ALARMING_SLOWDOWN * baseline:
            slow = [each for each in samples if each.seconds > ALARMING_SLOWDOWN * baseline]
            if slow and _is_as_slow_at_any_load(slow):
                self._baselines[operation] = typical_latency(slow)
            elif was_alarmed:
                self._start_probe(_Probe(load, latency, doubts_baseline=False), PROBE_STEP)
            else:
                # This round caught only the start of the change. Held against it, a probe would
                # find latency no lower and take the queue for normal. So hear newer calls first.
                self._alarmed = True
                self._epoch += 1
        elif load >= CLEAR_CHANGE * self._limit and self._clock() >= self._probe_due_at:
            being_served = load * baseline / latency
            self._start_probe(_Probe(being_served, baseline, doubts_baseline=True), PROBE_SHARE)

    def _grow(self, tally: Tally, load: float, slowdown: float) -> None:
        inertia = BASELINE_INERTIA_CALLS if slowdown > 1 / HEADROOM else 0
        weight = len(tally.samples) / (len(tally.samples) + inertia)
        self._baselines[tally.operation] *= min(slowdown, 1) ** weight
        peak = max(sample.load for sample in tally.samples)
        earned = math.ceil(HEADROOM * load / max(slowdown, 1))
        if peak < self._limit and slowdown < 1 / CLEAR_CHANGE and self._limit < INITIAL_LIMIT:
            earned = max(earned, self._limit + 1)  # the overload is over: regain room for bursts
        self._limit = max(earned, min(self._limit, max(INITIAL_LIMIT, BURST_ROOM * peak)))

    def _start_probe(self, probe: _Probe, share: float) -> None:
        if not self._probe:
            self._limit_before_probe = self._limit
        self._probe = probe
        self._limit = max(LOWEST_LIMIT, min(self._limit, round(probe.load * share)))
        self._epoch += 1  # calls that started under the old limit say nothing about the new one

    def _read_probe(self, before: _Probe, operation: str, load: float, latency: float) -> None:
        baseline = self._baselines[operation]
        if _are_alike(latency, before.latency) or self._limit == LOWEST_LIMIT:
            # Latency did not follow the load down: it is the provider's own.
            as_expected = _are_alike(latency, baseline)
            self._baselines[operation] = math.sqrt(baseline * latency) if as_expected else latency
            wait = PROBE_EVERY_SECONDS if as_expected else PROBE_AGAIN_SECONDS
            self._probe_due_at = self._clock() + wait
            self._end_probe(being_served=max(load, before.load))
        elif before.doubts_baseline or latency > CALM_SLOWDOWN * baseline:
            # It followed and may have further to go, or it rose and the provider is still changing.
            self._start_probe(_Probe(load, latency, before.doubts_baseline), PROBE_STEP)
        else:
            self._end_probe(being_served=load * min(1, baseline / latency))

    def _end_probe(self, being_served: float) -> None:
        self._limit, self._probe = max(LOWEST_LIMIT, math.ceil(HEADROOM * being_served)), None


def _by_load(samples: list[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: sample.load)


def _are_alike(latency: float, other: float) -> bool:
    return CLEAR_CHANGE < latency / other < 1 / CLEAR_CHANGE


def _is_as_slow_at_any_load(samples: list[Sample]) -> bool:
    if mean_load(samples) < FEWEST_CALLS_TO_QUEUE:
        return True
    by_load = _by_load(samples)
    light, heavy = by_load[: len(by_load) // 2], by_load[len(by_load) // 2 :]
    if not light or mean_load(light) > PROBE_STEP * mean_load(heavy):
        return False
    return typical_latency(light) > math.sqrt(CLEAR_CHANGE) * typical_latency(heavy)
