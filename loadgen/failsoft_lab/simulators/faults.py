"""What can be wrong with a provider. Drill files, the command line and the lab API share this."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from failsoft.errors import InputError
from failsoft.settings.defaults import CARRIERS, PROVIDERS
from failsoft.tables import hint
from failsoft.userfiles import Table

OPERATIONS = {name: tuple(provider["operations"]) for name, provider in PROVIDERS.items()}
ALL_CARRIERS = "carriers"
PROVIDER_NAMES = (*OPERATIONS, ALL_CARRIERS)

_HOUR_SECONDS = 3600
_Share = Annotated[float, Field(ge=0, le=1)]


class OperationFault(Table):
    """A fault's fields. Under `operations`, those that are given replace the provider's own."""

    latency_ms: float | None = Field(default=None, ge=0, le=_HOUR_SECONDS * 1000)
    """Each answer takes this long."""
    error_rate: _Share = 0
    """This share of calls fails before doing anything."""
    error_status: int = Field(default=503, ge=400, le=599)
    """The status of a failed call."""
    retry_after: str | None = Field(default=None, max_length=1000, coerce_numbers_to_str=True)
    """Sent as is in the Retry-After header of failures and 429s."""
    fail_next: int = Field(default=0, ge=0)
    """The next N calls fail."""
    hang: bool = False
    """Never answers."""
    drip: bool = False
    """Sends the body a byte at a time."""
    reset_rate: _Share = 0
    """This share of calls has its connection dropped before any work."""
    lost_response_rate: _Share = 0
    """This share of calls has its connection dropped after the work."""
    decline_rate: _Share = 0
    """This share of charges is declined, for good."""
    garbage_rate: _Share = 0
    """This share of successes has wrong content."""
    schema_change: bool = False
    """In every success, a field changes type or date format."""
    workers: int | None = Field(default=None, ge=1)
    """This many calls are served at once. The rest queue, even after their caller has left."""
    rate_limit: int | None = Field(default=None, ge=0)
    """Calls allowed in any sliding second. The rest get 429."""
    ban_seconds: float = Field(default=0, ge=0, le=_HOUR_SECONDS)
    """Passing the rate limit gets every call refused for this long."""

    @field_validator("retry_after")
    @classmethod
    def _fits_in_a_header(cls, text: str | None) -> str | None:
        if text is not None and not text.isprintable():
            raise ValueError("must be one line of printable text")
        return text

    def given(self) -> dict[str, Any]:
        """The fields that were set, as JSON."""
        return self.model_dump(mode="json", exclude_unset=True)


class Fault(OperationFault):
    """All that is wrong with one provider. The default is a healthy one."""

    operations: dict[str, OperationFault] = Field(default_factory=dict)
    """The same fields, for one operation."""

    def of_operation(self, operation: str) -> OperationFault:
        own = self.operations.get(operation)
        return self.model_copy(update=own.given()) if own else self

    def is_set_for(self, operation: str, field: str) -> bool:
        """Whether the operation has its own value of `field`, rather than the provider's."""
        return operation in self.operations and field in self.operations[operation].model_fields_set


def providers_named(name: str) -> tuple[str, ...]:
    if name not in PROVIDER_NAMES:
        raise InputError(f"unknown provider {name!r}; {hint(name, PROVIDER_NAMES)}")
    return CARRIERS if name == ALL_CARRIERS else (name,)


def check_fault(provider: str, fault: Fault) -> None:
    """Refuse a fault that names something which `provider` does not do."""
    operations = OPERATIONS[providers_named(provider)[0]]
    for name, own in fault.operations.items():
        if name not in operations:
            raise InputError(f"{provider} has no operation {name!r}; {hint(name, operations)}")
        if own.decline_rate and name != "charge":
            raise InputError(f"decline_rate: only a charge can be declined, not {name!r}")
    if fault.decline_rate and "charge" not in operations:
        raise InputError(f"decline_rate: only payments declines cards, not {provider}")
