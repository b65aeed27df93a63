"""Work that must happen exactly once, however long that takes."""

from dataclasses import dataclass
from enum import StrEnum

from failsoft.domain.requests import Address, Body, Item


class JobKind(StrEnum):
    SHIPMENT = "shipment"
    RENEWAL = "renewal"
    PAYOUT = "payout"


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    DECLINED = "declined"
    DEAD = "dead"


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    """Also its idempotency key at the provider, through every run."""
    kind: JobKind
    destination: str
    payload: str
    runs: int
    """Goes up with each claim, so it identifies the holder of the lease."""
    traceparent: str


class Parcel(Body):
    order_id: str
    items: list[Item]
    address: Address


@dataclass(frozen=True, slots=True)
class Batch:
    id: str
    kind: JobKind
    size: int
    finished: bool
    jobs: dict[JobState, int]
