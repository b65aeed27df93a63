"""Finds the rate that the service's own core sustains on this machine, for rates like `3x`.

A fixed number of requests is kept in flight, enough to keep the core busy and too few to queue for
long. The door is open, since it would otherwise shed at this very point and so set its own mark.
"""

import itertools
import random
import time
from collections.abc import Iterator, Mapping

from failsoft.errors import InputError
from failsoft.settings.flags import DEFENSE_PREFIX
from failsoft_lab.clients.lab import LabClient
from failsoft_lab.drills.conductor import ACTOR
from failsoft_lab.drills.format import Drill
from failsoft_lab.drills.vocabulary import Multiple
from failsoft_lab.load.generator import LoadGenerator
from failsoft_lab.load.results import Result
from failsoft_lab.load.shoppers import KINDS, Shoppers

IN_FLIGHT = 200
WARM_UP_SECONDS = 1.5
MEASURED_SECONDS = {"full": 15.0, "quick": 3.0}
IDLE_SECONDS = 0.001
OVERDUE_SECONDS = 0.02


def relative_mix(drill: Drill) -> Mapping[str, float]:
    """The kinds of the heaviest phase whose rates are multiples. Empty if there are none."""
    mixes = (
        {k: r for k, r in drill.traffic_in(phase).items() if isinstance(r, Multiple) and k in KINDS}
        for phase in drill.phases
    )
    return max(mixes, key=lambda mix: sum(mix.values()))


async def sustained_rate(lab: LabClient, mix: Mapping[str, float], seconds: float) -> float:
    """Good answers a second."""
    await lab.admin.set_flag(
        f"{DEFENSE_PREFIX}door", enabled=False, reason="measuring", actor=ACTOR
    )
    good_at: list[float] = []

    def record(result: Result) -> None:
        if result.outcome == "good":
            good_at.append(result.scheduled + result.latency)

    generator = LoadGenerator([lab.file.service], Shoppers().request, record)

    def closed_loop() -> Iterator[tuple[float, str | None]]:
        kinds = itertools.cycle(random.Random(0).choices(list(mix), list(mix.values()), k=1000))
        start = time.monotonic()
        while (now := time.monotonic() - start) < WARM_UP_SECONDS + seconds:
            allowed = IN_FLIGHT * min(1, 2 * now / WARM_UP_SECONDS)
            if generator.in_flight < allowed:
                # Already due, or each would wait for a timer, and a timer would set the rate.
                yield now - OVERDUE_SECONDS, next(kinds)
            else:
                yield now + IDLE_SECONDS, None

    await generator.run(closed_loop())
    rate = sum(0 <= moment - WARM_UP_SECONDS < seconds for moment in good_at) / seconds
    if not rate:
        raise InputError("The sustained rate cannot be measured: no request was answered well.")
    return rate
