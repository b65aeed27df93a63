from collections.abc import Iterator

from failsoft_alerts.profiles import Profile
from failsoft_alerts.stories.signals import split, up
from failsoft_alerts.stories.story import Plot, Story, page, ticket


def stories(profile: Profile) -> Iterator[Story]:
    plot = Plot(profile, "FailsoftServiceDown", page(), ("10s", "11s"), ("3m", "4m"))
    yield plot.life_cycle(up(1, 1), up(0, 0))
    yield from plot.is_silent({"while one replica answers": up(1, 0)})
    gone = profile.pick(drill="15s", production="10m")
    yield plot.story("fires when the targets vanish").run(gone, up(1)).run(gone, {}).expect(page())
    # With no series at all, there are no grouping labels to say which deployment is missing.
    never = plot.story("fires when there never was a target").run(gone, {})
    yield never.expect_answer(
        'count(ALERTS{alertname="FailsoftServiceDown", alertstate="firing"})', ({}, 1)
    )

    second = ticket(instance="replica-2")
    plot = Plot(profile, "FailsoftReplicaDown", second, ("12s", "14s"), ("9m", "11m"))
    yield plot.life_cycle(up(1, 1), up(1, 0))
    yield from plot.is_silent({"when the whole service is down": up(0, 0)})
    yield (
        plot.story("fires on time for a replica that never came up")
        .run(profile.pick(drill="4s", production="6m"), up(1, 0))
        .expect(second)
    )

    plot = Plot(profile, "FailsoftStorageDown", ticket(), ("5s", "6s"), ("2m", "3m"))
    yield plot.life_cycle(
        split("storage_up", "instance", {"replica-1": 1, "replica-2": 1}),
        split("storage_up", "instance", {"replica-1": 1, "replica-2": 0}),
    )
