from collections.abc import Iterator

from failsoft_alerts.profiles import Profile
from failsoft_alerts.stories.signals import Signals, split
from failsoft_alerts.stories.story import Plot, Story, page, ticket


def pending(age: float) -> Signals:
    """Two replicas report the same order, so a rule that added them up would fire early."""
    ages = {"replica-1": age, "replica-2": age}
    return split("order_oldest_pending_age_seconds", "instance", ages)


def backlog(age: float) -> Signals:
    ages = {"replica-1": age, "replica-2": age}
    return split("job_oldest_age_seconds", "instance", ages, kind="shipment")


def jobs(dead: float) -> Signals:
    return split("jobs", "state", {"waiting": 500, "dead": dead}, kind="shipment")


def stories(profile: Profile) -> Iterator[Story]:
    plot = Plot(profile, "FailsoftPaymentPending", page(), ("2s", "3s"), ("2m", "3m"))
    yield plot.life_cycle(pending(0), pending(profile.pick(drill=11, production=330)))
    young = pending(profile.pick(drill=9, production=270))
    yield from plot.is_silent({"while payments settle in time": young})

    shipments = ticket(kind="shipment")
    plot = Plot(profile, "FailsoftBacklogOld", shipments, ("2s", "3s"), ("5m", "6m"))
    yield plot.life_cycle(backlog(0), backlog(profile.pick(drill=11, production=960)))
    young = backlog(profile.pick(drill=9, production=840))
    yield from plot.is_silent({"while jobs run in time": young})

    plot = Plot(profile, "FailsoftJobsParked", shipments, ("2s", "3s"), ("5m", "6m"))
    yield plot.life_cycle(jobs(dead=0), jobs(dead=1))
    yield from plot.is_silent({"for jobs that only wait": jobs(dead=0)})
