"""Shedding is the service working as designed, until it reaches the checkouts."""

from failsoft_alerts.model import Group, Rule, alert
from failsoft_alerts.objectives import percent
from failsoft_alerts.query import Query, lines, share_above, wrap


@alert("FailsoftCheckoutsShed", "Shoppers who want to pay are turned away.", dashboard="overload")
def checkouts_shed(q: Query) -> list[Rule]:
    share = q.profile.pick(drill=0.05, production=0.01)
    return [
        Rule(
            "page",
            share_above(
                share,
                q.events("checkouts_total", 'outcome="shed"', by=()),
                q.events("checkouts_total", 'outcome!="invalid"', by=()),
            ),
            q.profile.pick(drill="3s", production="2m"),
            f"Over {percent(share)} of checkouts were shed in the last {q.profile.window}. "
            "They are the last to go, so there is little else left to shed.",
        )
    ]


@alert(
    "FailsoftShedding",
    "Requests are refused for want of capacity.",
    dashboard="overload",
    labels=("priority",),
)
def shedding(q: Query) -> list[Rule]:
    share = q.profile.pick(drill=0.05, production=0.01)
    shed = q.events("shed_total", by=("priority",))
    offered = wrap(lines(shed, "+", q.events("admitted_total", by=("priority",))))
    return [
        Rule(
            "ticket",
            share_above(share, shed, offered),
            q.profile.pick(drill="3s", production="10m"),
            f"Over {percent(share)} of {{priority}} requests were shed "
            f"in the last {q.profile.window}.",
        )
    ]


GROUP = Group("overload", (checkouts_shed, shedding))
