"""Every setting, with the checks that run before the service starts."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from failsoft.durations import format_duration
from failsoft.settings.defaults import CRITICAL_PROVIDERS, POOLS, PROVIDERS
from failsoft.tables import hint, merge
from failsoft.userfiles import Duration, Table

SHORTEST_RETENTION_SECONDS = 86_400


def _positive(seconds: float) -> float:
    if seconds <= 0:
        raise ValueError("must be longer than zero")
    return seconds


def _can_take_a_path(text: str) -> str:
    """No message quotes the address: it may hold a password."""
    try:
        AnyHttpUrl(text)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"]) from None
    if "?" in text or "#" in text:
        raise ValueError("a path is added to this address, so it cannot have a ? or a #")
    return text


Span = Annotated[Duration, AfterValidator(_positive)]
Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1, le=100_000)]
Url = Annotated[
    str,
    StringConstraints(strip_whitespace=True, pattern=r"^https?://[^\s/?#]+\S*$"),
    AfterValidator(_can_take_a_path),
]


def default(written: object) -> Any:
    """A default as it would stand in a file; validation turns it into the field's type."""
    return written


class Deadlines(Table):
    checkout: Span = default("2s")
    """For the whole of a checkout."""
    browse: Span = default("2s")
    """For a product page, recommendations, shipping quotes or a balance."""
    statement: Span = default("5s")
    """For a statement."""
    extras: Span = default("1s")
    """The part of a deadline that optional providers may use, retries included."""
    inline_shipping: Span = default("500ms")
    """How long a checkout tries to ship before it leaves that to the job."""
    job: Span = default("15s")
    """For one run of a job, or one step of the reconciler."""


class BreakerSettings(Table):
    failure_rate: Share = 0.5
    """The share of failed calls in the window that opens the breaker."""
    slow_rate: Share = 0.8
    """The share of slow calls in the window that opens it."""
    slow_call: Share = 0.9
    """A call is slow once it has used this share of its timeout."""
    window_calls: Count = 100
    """The window holds this many of the latest calls. A small one is tripped by bad luck."""
    window: Span = default("30s")
    """A call leaves the window at this age."""
    minimum_calls: Count = 20
    """Rates are not judged on fewer calls."""
    consecutive_failures: Count = 10
    """This many failures in a row open it, however slowly they come."""
    open_for: Span = default("5s")
    """The wait before the first probe."""
    probes: Count = 3
    """Successful probes, one at a time, that close it."""

    @model_validator(mode="after")
    def _minimum_fits_the_window(self) -> Self:
        if self.minimum_calls > self.window_calls:
            raise ValueError("minimum_calls is more than window_calls, so no rate would be judged")
        return self


class RetrySettings(Table):
    attempts: Annotated[int, Field(ge=1, le=10)] = 3
    """Attempts for one call, the first included."""
    backoff: Span = default("25ms")
    """The first wait is random up to this; the bound doubles with each attempt."""
    budget: Annotated[float, Field(ge=0, le=10)] = 0.1
    """Retries earned by each call, shared by all callers of the provider."""
    floor_per_second: Annotated[float, Field(ge=0)] = 1.0
    """Retries earned each second, so that quiet hours have some."""


class OperationSettings(Table):
    timeout: Span
    """For one attempt."""
    reserved: Annotated[int, Field(ge=0)] = 0
    """Slots of the pool that only this operation may use."""
    borrow: bool = True
    """Whether it may also use the slots that nobody has reserved."""
    breaker: BreakerSettings = BreakerSettings()


class ProviderSettings(Table):
    url: Url | None = None
    """The provider's base address, if not `providers_url` followed by its name."""
    zone: Annotated[str, Field(min_length=1, max_length=64)]
    """Providers in one zone tend to fail together."""
    pool: str | None = None
    """The pool that it draws connections from, if not the one with its own name."""
    rate_limit: Annotated[float, Field(gt=0)] | None = None
    """Calls allowed in any second, as the provider states it."""
    burst: Count | None = None
    """Calls that may leave back to back. Unset, it is derived so that the limit holds."""
    retry: RetrySettings = RetrySettings()
    operations: dict[str, OperationSettings]

    @model_validator(mode="after")
    def _burst_has_a_limit(self) -> Self:
        if self.burst and not self.rate_limit:
            raise ValueError("burst has no effect without a rate_limit")
        return self


class DoorSettings(Table):
    max_lag: Span = default("10ms")
    """The door sheds while the event loop stays later than this."""
    max_in_flight: Count = 4000
    """Requests in progress, whatever the lag."""


class OrderSettings(Table):
    void_after: Span = default("10m")
    """A payment whose outcome is still unknown at this age is voided."""
    lease_margin: Span = default("3s")
    """How long past its deadline a holder keeps an order or a job before it is presumed dead."""


class StorageSettings(Table):
    timeout: Span = default("1s")
    """For one read or commit. Past it the database counts as down, and checkouts get a 503."""
    connections: Count = 16
    """The most that one replica opens to Postgres."""
    retention: Span = default("90d")
    """Finished orders, batches and jobs are removed at this age, and their keys forgotten."""

    @model_validator(mode="after")
    def _keys_outlive_their_repeats(self) -> Self:
        if self.retention < SHORTEST_RETENTION_SECONDS:
            raise ValueError("retention is under a day, so a late repeat could be charged again")
        return self


class ServerSettings(Table):
    request_timeout: Span = default("10s")
    """For a client to send a whole request, from its first byte."""
    shutdown_notice: Duration = default("5s")
    """After SIGTERM, `serve` goes on serving this long with `/readyz` off. The lab does not."""


class TracingSettings(Table):
    endpoint: Url | None = None
    """An OTLP/HTTP collector, such as `http://127.0.0.1:4318`. Unset, nothing is exported."""
    traces_per_second: Annotated[float, Field(ge=0)] = 50
    """Requests past this rate get a trace id but record no spans."""
    slow_request: Span = default("400ms")
    """A request that takes this long is kept among the recent traces."""


class Settings(Table):
    providers_url: Url = "http://127.0.0.1:8002"
    """Each provider without a `url` is called here, under its name."""
    stale_limit: Span = default("10m")
    """Exchange rates older than this are not shown."""
    deadlines: Deadlines = Deadlines()
    door: DoorSettings = DoorSettings()
    orders: OrderSettings = OrderSettings()
    storage: StorageSettings = StorageSettings()
    server: ServerSettings = ServerSettings()
    tracing: TracingSettings = TracingSettings()
    pools: dict[str, Count]
    """Connections in each pool."""
    providers: dict[str, ProviderSettings]

    @property
    def worker_lease(self) -> float:
        return self.deadlines.job + self.orders.lease_margin

    def url_of(self, provider: str) -> str:
        url = self.providers[provider].url or f"{self.providers_url.rstrip('/')}/{provider}"
        return url.rstrip("/")

    def pool_of(self, provider: str) -> str:
        return self.providers[provider].pool or provider

    def deadline_over(self, provider: str, operation: str) -> str:
        """The name of the shortest deadline that must hold a whole attempt of this operation."""
        match provider, operation:
            case "catalog", _:
                return min(("checkout", "browse"), key=lambda name: getattr(self.deadlines, name))
            case _, "charge":
                return "checkout"
            case _, "balance":
                return "browse"
            case _, "statement":
                return "statement"
            case _, "void" | "ship" | "payout":
                return "job"
            case _:
                return "extras"

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_defaults(cls, data: Any) -> Any:
        providers = data.get("providers")
        for name, provider in providers.items() if isinstance(providers, dict) else ():
            if name not in PROVIDERS:
                raise ValueError(f"providers.{name}: unknown provider; {hint(name, PROVIDERS)}")
            if isinstance(provider, dict):
                _check_provider_keys(name, provider)
        return merge({"providers": PROVIDERS, "pools": POOLS}, data)

    @model_validator(mode="after")
    def _timeouts_fit_their_deadlines(self) -> Self:
        for name, provider in self.providers.items():
            for operation, settings in provider.operations.items():
                deadline = self.deadline_over(name, operation)
                if settings.timeout >= (seconds := getattr(self.deadlines, deadline)):
                    raise ValueError(
                        f"providers.{name}.operations.{operation}.timeout: "
                        f"{format_duration(settings.timeout)} does not fit inside "
                        f"deadlines.{deadline}, which is {format_duration(seconds)}"
                    )
        if self.deadlines.inline_shipping >= self.deadlines.checkout:
            raise ValueError("deadlines.inline_shipping: does not fit inside deadlines.checkout")
        return self

    @model_validator(mode="after")
    def _reservations_fit_their_pools(self) -> Self:
        members: dict[str, dict[str, OperationSettings]] = {pool: {} for pool in self.pools}
        for name, provider in self.providers.items():
            if (pool := self.pool_of(name)) not in members:
                raise ValueError(f"providers.{name}.pool: unknown pool; {hint(pool, members)}")
            for operation, settings in provider.operations.items():
                members[pool][f"providers.{name}.operations.{operation}"] = settings
        for pool, operations in members.items():
            if not operations and pool not in POOLS:
                raise ValueError(f"pools.{pool}: no provider uses it; {hint(pool, POOLS)}")
            reserved = {key: each.reserved for key, each in operations.items() if each.reserved}
            shared = self.pools[pool] - sum(reserved.values())
            if shared < 0:
                claims = ", ".join(f"{key}.reserved = {slots}" for key, slots in reserved.items())
                raise ValueError(f"pools.{pool}: {self.pools[pool]} slots cannot hold {claims}")
            for key, settings in operations.items():
                if not settings.reserved and not (settings.borrow and shared):
                    raise ValueError(f"{key}: has no reserved slot and none that it can borrow")
        return self


def _check_provider_keys(name: str, provider: dict[str, Any]) -> None:
    if "fallback" in provider and name in CRITICAL_PROVIDERS:
        raise ValueError(f"providers.{name}.fallback: a critical provider has no fallback")
    known = PROVIDERS[name]["operations"]
    operations = provider.get("operations")
    for operation in operations if isinstance(operations, dict) else ():
        if operation not in known:
            raise ValueError(
                f"providers.{name}.operations.{operation}: unknown operation; "
                f"{hint(operation, known)}"
            )
