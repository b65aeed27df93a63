"""Who is waiting for a call: how much they matter, and how long they can wait."""

from dataclasses import dataclass
from enum import IntEnum

from .deadline import Deadline


class Priority(IntEnum):
    """Lower numbers are served first and shed last."""

    CARD = 0
    WALLET = 1
    BATCH = 2
    BROWSE = 3
    SHEDDABLE = 4

    @property
    def line_share(self) -> float:
        """Low ranks join only a line that looks this much shorter than their patience.

        They are overtaken while they wait, and should leave the back of the line to the others.
        """
        return 0.5 if self > Priority.BATCH else 1


@dataclass(slots=True)
class Caller:
    priority: Priority
    deadline: Deadline

    def within(self, seconds: float) -> "Caller":
        return Caller(self.priority, self.deadline.within(seconds))
