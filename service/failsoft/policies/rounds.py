"""Sums up a handful of finished calls into the few figures that the adaptive limit decides on."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from .caller import Priority

ROUND_CALLS = 12
QUIET_ROUND_CALLS = 3
QUIET_ROUND_SECONDS = 1.0
SHORTEST_LATENCY_SECONDS = 0.002
"""Anything quicker counts as this, since ratios of tiny latencies are all noise."""


class Sample(NamedTuple):
    load: int
    """Calls in flight when this one started, itself included."""
    seconds: float


def mean_load(samples: list[Sample]) -> float:
    return sum(sample.load for sample in samples) / len(samples)


def typical_latency(samples: list[Sample]) -> float:
    """The geometric mean, which one slow call does not carry off."""
    logs = sum(math.log(max(sample.seconds, SHORTEST_LATENCY_SECONDS)) for sample in samples)
    return math.exp(logs / len(samples))


@dataclass(slots=True)
class Tally:
    """One operation's calls in a round."""

    operation: str
    priority: Priority
    samples: list[Sample] = field(default_factory=list)
    timeouts: int = 0


@dataclass(slots=True)
class Round:
    started_at: float
    calls_wanted: int = ROUND_CALLS
    calls: int = 0
    tallies: dict[str, Tally] = field(default_factory=dict)

    def add(self, operation: str, priority: Priority, sample: Sample, timed_out: bool) -> None:
        tally = self.tallies.get(operation)
        if tally is None:
            tally = self.tallies[operation] = Tally(operation, priority)
        tally.priority = min(tally.priority, priority)
        tally.samples.append(sample)
        tally.timeouts += timed_out
        self.calls += 1

    def is_complete(self, now: float) -> bool:
        quiet = now - self.started_at >= QUIET_ROUND_SECONDS
        return self.calls >= (QUIET_ROUND_CALLS if quiet else self.calls_wanted)

    def lead(self) -> Tally:
        """The operation that matters most, so that slow statements do not throttle charges."""
        return min(
            self.tallies.values(),
            key=lambda it: (len(it.samples) < QUIET_ROUND_CALLS, it.priority, -len(it.samples)),
        )
