"""What an answer lacks, and why. No fallback is served without one of these."""

from dataclasses import dataclass
from enum import StrEnum

QUEUED = "queued"
"""The reason for a shipment that waits in the queue although no call has just failed."""


class Fallback(StrEnum):
    DEFAULT = "default"
    HIDDEN = "hidden"
    STALE = "stale"
    OMITTED = "omitted"
    DEFERRED = "deferred"


@dataclass(frozen=True, slots=True)
class Degradation:
    provider: str
    fallback: Fallback
    reason: str
