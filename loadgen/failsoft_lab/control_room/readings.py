"""The last few seconds of the service's metrics, for the map."""

import asyncio
from dataclasses import dataclass

from failsoft_alerts.scope import Scope
from failsoft_dashboards.catalog import interpolate
from failsoft_dashboards.promql import (
    FAILED_CALLS,
    SENT_CALLS,
    SHOPPER_ROUTES,
    UNSENT_CALLS,
    Promql,
)
from failsoft_lab.clients.prometheus import PrometheusClient

WINDOW_SECONDS = 10
NO_ROOM = 'outcome=~"overloaded|bulkhead_full|throttled"'


@dataclass(frozen=True)
class ProviderReadings:
    """Rates are calls a second."""

    sent: float = 0
    failed: float = 0
    unsent: float = 0
    no_room: float = 0
    p95: float = 0
    """Seconds, of the slowest operation."""
    share_of_timeout: float = 0
    """The highest p95 of an operation, as a share of its timeout."""


@dataclass(frozen=True)
class ServiceReadings:
    requests: float = 0
    errors: float = 0
    """The share of requests answered 5xx."""
    shed: float = 0
    partial: float = 0
    """The share of 2xx answers that used a fallback."""
    lag: float = 0


@dataclass(frozen=True)
class Readings:
    service: ServiceReadings
    providers: dict[str, ProviderReadings]


async def take_readings(prometheus: PrometheusClient) -> Readings | None:
    """None if the service has not been scraped of late, which is not the same as being idle."""
    service, providers = await asyncio.gather(
        _by_provider(prometheus, _service_queries()), _by_provider(prometheus, _provider_queries())
    )
    if "requests" not in service.get("", {}):
        return None
    return Readings(
        ServiceReadings(**service[""]),
        {name: ProviderReadings(**values) for name, values in providers.items()},
    )


def _service_queries() -> dict[str, str]:
    q = Promql(Scope())
    return {
        "requests": q.rate("http_requests_total", SHOPPER_ROUTES),
        "errors": q.share("http_requests_total", 'code=~"5.."', SHOPPER_ROUTES),
        "shed": q.rate("shed_total"),
        "partial": q.share("responses_total", 'completeness="partial"'),
        "lag": q.highest("event_loop_lag_seconds"),
    }


def _provider_queries() -> dict[str, str]:
    q = Promql(Scope())
    p95 = q.percentile("p95", "provider_call_duration_seconds", by="provider, operation")
    timeout = q.highest("provider_timeout_seconds", by="provider, operation")
    rates = {"sent": SENT_CALLS, "failed": FAILED_CALLS, "unsent": UNSENT_CALLS, "no_room": NO_ROOM}
    return {
        **{
            name: q.rate("provider_calls_total", which, by="provider")
            for name, which in rates.items()
        },
        "p95": f"max by (provider) ({p95})",
        "share_of_timeout": f"max by (provider) (({p95}) / {timeout})",
    }


async def _by_provider(
    prometheus: PrometheusClient, queries: dict[str, str]
) -> dict[str, dict[str, float]]:
    """Asks them all as one query, in which a label tells their answers apart."""
    joined = " or ".join(
        f'label_replace({expr}, "reading", "{name}", "", "")' for name, expr in queries.items()
    )
    expr = interpolate(joined, rate_seconds=WINDOW_SECONDS, range_seconds=WINDOW_SECONDS)
    found: dict[str, dict[str, float]] = {}
    for sample in await prometheus.query(expr):
        labels = sample["metric"]
        found.setdefault(labels.get("provider", ""), {})[labels["reading"]] = float(
            sample["value"][1]
        )
    return found
