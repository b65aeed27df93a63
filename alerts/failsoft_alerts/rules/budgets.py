"""Burn rates: how many times faster than it can afford a route is spending its error budget.

Each rule looks through a long window, to be sure, and a short one, to stop soon after the trouble.
"""

from dataclasses import dataclass

from failsoft.durations import format_duration
from failsoft_alerts.model import Group, Record, Rule, Severity, alert
from failsoft_alerts.objectives import SHOPPER_ROUTES, STATEMENT_ROUTE, STATEMENT_SECONDS, percent
from failsoft_alerts.profiles import DRILL
from failsoft_alerts.query import MIN_EVENTS, Query, lines, one_of, wrap
from failsoft_alerts.scope import Matcher

ROUTE = ("route",)
DURATION = "http_request_duration_seconds"


@dataclass(frozen=True)
class Burn:
    factor: float
    long: str
    short: str
    lasting: str
    severity: Severity
    min_events: int = 10
    """Fewer bad requests than this in the long window are not worth anyone's attention."""


# In turn these have spent 2%, 5%, 10% and 10% of 30 days' budget when they fire.
PRODUCTION_BURNS = (
    Burn(14.4, "1h", "5m", "2m", "page"),
    Burn(6, "6h", "30m", "5m", "page"),
    Burn(3, "1d", "2h", "10m", "ticket"),
    Burn(1, "3d", "6h", "15m", "ticket"),
)
# Ten seconds hold few requests, so a drill needs a steeper burn to tell a fault from chance.
DRILL_ERROR_BURN = Burn(50, DRILL.window, DRILL.window, "3s", "page", MIN_EVENTS)
DRILL_LATENCY_BURN = Burn(20, DRILL.window, DRILL.window, "3s", "page", MIN_EVENTS)


def failed(q: Query, over: str) -> str:
    """Sheds are 503s. Only a checkout answers 202, and then nothing is sold yet."""
    routes = one_of("route", *SHOPPER_ROUTES)
    return q.events("http_requests_total", routes, 'code=~"5..|202"', by=ROUTE, over=over)


def valid(q: Query, over: str) -> str:
    """A client's mistake or a declined card neither spends budget nor earns it."""
    routes = one_of("route", *SHOPPER_ROUTES)
    return q.events("http_requests_total", routes, 'code!~"4.."', by=ROUTE, over=over)


def admitted(q: Query, over: str) -> str:
    return q.events(f"{DURATION}_count", by=ROUTE, over=over)


def slow(q: Query, over: str) -> str:
    in_time = [
        q.events(f"{DURATION}_bucket", str(route), bound(seconds), by=ROUTE, over=over)
        for route, seconds in (
            (Matcher("route", "!=", STATEMENT_ROUTE), q.objectives.latency_seconds),
            (Matcher("route", "=", STATEMENT_ROUTE), STATEMENT_SECONDS),
        )
    ]
    return wrap(lines(admitted(q, over), "-", wrap("\nor\n".join(in_time))))


def bound(seconds: float) -> str:
    """One bucket, whether this Prometheus and client spell it `1` or `1.0`."""
    return one_of("le", *dict.fromkeys((f"{seconds:g}", repr(seconds))))


def burns(q: Query, drill: Burn) -> tuple[Burn, ...]:
    return q.profile.pick(drill=(drill,), production=PRODUCTION_BURNS)


def ratio(q: Query, metric: str, window: str) -> str:
    return q.recorded("route", metric, f"ratio_rate{window}")


def records(q: Query) -> list[Record]:
    return [
        Record(ratio(q, metric, window), lines(bad(q, window), "/", f"({total(q, window)} > 0)"))
        for metric, bad, total, drill in (
            ("errors", failed, valid, DRILL_ERROR_BURN),
            ("slow_requests", slow, admitted, DRILL_LATENCY_BURN),
        )
        for window in dict.fromkeys(w for b in burns(q, drill) for w in (b.short, b.long))
    ]


def burning(q: Query, burn: Burn, metric: str, objective: float, bad: str, verb: str) -> Rule:
    threshold = burn.factor * (1 - objective)
    windows = dict.fromkeys((burn.long, burn.short))
    conditions = [f"{ratio(q, metric, window)} > {threshold:g}" for window in windows]
    return Rule(
        burn.severity,
        "\nand\n".join([*conditions, f"{bad} >= {burn.min_events}"]),
        burn.lasting,
        f"Over {percent(threshold)} of requests to {{route}} {verb} in the last {burn.long}: "
        f"{burn.factor:g} times what the objective of {percent(objective)} allows.",
        window=q.profile.pick(drill=None, production=burn.long),
    )


@alert(
    "FailsoftErrorBudgetBurn", "Shoppers' requests are failing.", dashboard="overview", labels=ROUTE
)
def error_budget_burn(q: Query) -> list[Rule]:
    return [
        burning(q, burn, "errors", q.objectives.availability, failed(q, burn.long), "failed")
        for burn in burns(q, DRILL_ERROR_BURN)
    ]


@alert(
    "FailsoftLatencyBudgetBurn", "Shoppers are kept waiting.", dashboard="overview", labels=ROUTE
)
def latency_budget_burn(q: Query) -> list[Rule]:
    took = (
        f"took longer than {format_duration(q.objectives.latency_seconds)} "
        f"({format_duration(STATEMENT_SECONDS)} for a statement)"
    )
    return [
        burning(q, burn, "slow_requests", q.objectives.latency, slow(q, burn.long), took)
        for burn in burns(q, DRILL_LATENCY_BURN)
    ]


GROUP = Group("budgets", (error_budget_burn, latency_budget_burn), records)
