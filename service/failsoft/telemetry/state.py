"""The service's present state, read when asked: as gauges, and as a status document."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from failsoft.checkout.shop import Shop
from failsoft.domain.jobs import JobKind
from failsoft.policies.breaker import BreakerState
from failsoft.policies.door import Door
from failsoft.policies.guard import Guard
from failsoft.policies.loop_lag import LoopLag
from failsoft.settings.defaults import CRITICAL_PROVIDERS
from failsoft.storage.census import Census
from failsoft.storage.database import Health
from failsoft.storage.flags import Flags


@dataclass(eq=False)
class State:
    shop: Callable[[], Shop]
    door: Door
    lag: LoopLag
    flags: Flags
    census: Census
    storage: Health
    is_on_duty: Callable[[str], bool]
    _snapshot: list[Metric] = field(default_factory=list)

    def take_snapshot(self) -> None:
        """Runs on the event loop, which owns what it reads. `collect` may run in any thread."""
        self._snapshot = [*self._of_providers(), *self._of_the_service(), *self._of_storage()]

    def collect(self) -> list[Metric]:
        return self._snapshot

    def status(self) -> dict[str, Any]:
        settings = self.shop().settings
        return {
            "providers": {
                name: {
                    "zone": settings.providers[name].zone,
                    "critical": name in CRITICAL_PROVIDERS,
                    "enabled": guards[0].is_on(),
                    "limit": guards[0].lane.limiter.limit,
                    "in_flight": guards[0].lane.limiter.in_flight,
                    "waiting": sum(guard.lane.waiting for guard in guards),
                    "operations": {
                        guard.operation: {
                            "breaker": guard.breaker.state,
                            "timeout_seconds": guard.timeout,
                            "in_use": guard.lane.compartment.in_use,
                            "slots": guard.lane.compartment.limit,
                        }
                        for guard in guards
                    },
                }
                for name, guards in self._guards_by_provider().items()
            },
            "jobs": {kind: self.census.jobs(kind) for kind in JobKind},
            "orders": self.census.orders(),
            "storage_up": self.storage.up,
            "door": {
                "in_flight": self.door.in_flight,
                "limit": round(self.door.limit),
                "lag_seconds": self.lag.smoothed,
            },
            "flags_off": sorted(self.flags.switches.off()),
        }

    def _guards_by_provider(self) -> dict[str, list[Guard]]:
        grouped: dict[str, list[Guard]] = {}
        for guard in self.shop().guards.values():
            grouped.setdefault(guard.provider, []).append(guard)
        return grouped

    def _of_providers(self) -> Iterator[Metric]:
        shop, grouped = self.shop(), self._guards_by_provider()

        def by_provider(name: str, meaning: str, read: Callable[[Guard], float]) -> Metric:
            rows = ((provider, read(guards[0])) for provider, guards in grouped.items())
            return _gauge(name, meaning, ["provider"], rows)

        def by_operation(
            name: str, meaning: str, label: str, read: Callable[[Guard], float]
        ) -> Metric:
            rows = ((*key, read(guard)) for key, guard in shop.guards.items())
            return _gauge(name, meaning, ["provider", label], rows)

        zones = ((name, each.zone, 1) for name, each in shop.settings.providers.items())
        yield _gauge("provider_info", "Each provider's zone.", ["provider", "zone"], zones)
        now_in = {key: guard.breaker.state for key, guard in shop.guards.items()}
        states = ((*key, it, it is now) for key, now in now_in.items() for it in BreakerState)
        yield _gauge(
            "breaker_state", "1 for the present state.", ["provider", "operation", "state"], states
        )
        yield by_operation(
            "provider_timeout_seconds", "Of one attempt.", "operation", lambda it: it.timeout
        )
        yield by_operation(
            "bulkhead_in_use", "Slots held.", "compartment", lambda it: it.lane.compartment.in_use
        )
        yield by_operation(
            "bulkhead_limit",
            "Slots reserved or open to borrowing.",
            "compartment",
            lambda it: it.lane.compartment.limit,
        )
        yield by_provider("limiter_limit", "The adaptive limit.", lambda it: it.lane.limiter.limit)
        yield by_provider(
            "limiter_in_flight", "Calls running.", lambda it: it.lane.limiter.in_flight
        )
        waiting = (
            (name, sum(it.lane.waiting for it in guards)) for name, guards in grouped.items()
        )
        yield _gauge("limiter_waiting", "Calls waiting for a slot.", ["provider"], waiting)
        yield by_provider(
            "retry_budget_tokens", "Retries that could be made.", lambda it: it.retry.tokens
        )
        yield by_provider(
            "rate_limit_per_second",
            "The pace kept, or 0.",
            self._pace,
        )
        rates = shop.storefront.last_rates
        for name, meaning, seconds in (
            ("stale_age_seconds", "Age of the cached value in use, or 0.", rates.stale_age),
            ("stale_limit_seconds", "The age past which it is hidden.", rates.limit),
        ):
            yield _gauge(name, meaning, ["provider"], [("currency", seconds)])

    def _pace(self, guard: Guard) -> float:
        """0 off duty, so that the sum over replicas is the pace that the provider sees."""
        rate = guard.rate_limit.rate
        return rate if rate < math.inf and self.is_on_duty(guard.provider) else 0

    def _of_the_service(self) -> Iterator[Metric]:
        yield _single("event_loop_lag_seconds", "How late the loop runs.", self.lag.smoothed)
        yield _single("door_in_flight", "Requests in progress.", self.door.in_flight)
        yield _single("door_limit", "The door's limit on them.", round(self.door.limit))
        flags = ((name, self.flags.switches.is_on(name)) for name in self.flags.descriptions)
        yield _gauge("flag_enabled", "1 while a flag is on.", ["flag"], flags)

    def _of_storage(self) -> Iterator[Metric]:
        census = self.census
        jobs = ((kind, *each) for kind in JobKind for each in census.jobs(kind).items())
        yield _gauge("jobs", "Unfinished jobs.", ["kind", "state"], jobs)
        ages = ((kind, census.oldest_job_age(kind)) for kind in JobKind)
        yield _gauge("job_oldest_age_seconds", "Of the jobs waiting or running.", ["kind"], ages)
        yield _gauge("orders", "Unsettled orders.", ["status"], census.orders().items())
        yield _single(
            "order_oldest_pending_age_seconds",
            "Of the unsettled orders.",
            census.oldest_order_age(),
        )
        yield _single("storage_up", "0 while the database fails.", self.storage.up)
        yield CounterMetricFamily(
            "failsoft_storage_errors", "Failed reads and writes.", self.storage.errors
        )


def _gauge(name: str, meaning: str, labels: list[str], rows: Iterable[tuple[Any, ...]]) -> Metric:
    """Each row is its label values and then its value."""
    family = GaugeMetricFamily(f"failsoft_{name}", meaning, labels=labels)
    for *values, number in rows:
        family.add_metric([str(value) for value in values], number)
    return family


def _single(name: str, meaning: str, value: float) -> Metric:
    return _gauge(name, meaning, [], [(value,)])
