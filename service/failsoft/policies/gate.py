"""Where calls wait for their compartment and their provider's limit, most important first.

Both are taken in one step. A call that held one while it waited for the other would keep it from
calls that could run. A call that is unlikely to get its turn in time is refused at once: a quick
no lets the caller fall back or go elsewhere, and a slow one helps nobody.
"""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field

from .bulkhead import Compartment
from .caller import Caller, Priority
from .deadline import Clock
from .limiter import AdaptiveLimit, Ticket
from .outcome import CallFailed, Outcome

Line = OrderedDict[asyncio.Future[Ticket | None], float]
"""Waiters in order of arrival, each with the time at which it came."""


@dataclass(eq=False, slots=True)
class Lane:
    """One operation's way through a gate."""

    compartment: Compartment
    limiter: AdaptiveLimit
    typical_seconds: float = 0
    lines: tuple[Line, ...] = field(default_factory=lambda: tuple(Line() for _ in Priority))

    @property
    def free(self) -> int:
        return min(self.compartment.free, self.limiter.limit - self.limiter.in_flight)

    @property
    def width(self) -> int:
        return min(self.compartment.limit, self.limiter.usual_limit)

    @property
    def waiting(self) -> int:
        return sum(map(len, self.lines))

    def room(self, priority: Priority) -> int:
        """Calls that could start now or soon. A short line is what wins slots from lower ranks."""
        return max(0, self.free) + (self.width + 1) // 2 - len(self.lines[priority])

    def take(self) -> Ticket:
        self.compartment.take()
        return self.limiter.start()

    def refusal(self) -> CallFailed:
        return CallFailed(Outcome.OVERLOADED if self.compartment.free else Outcome.BULKHEAD_FULL)


class Gate:
    """Serves the lanes that share one pool."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lanes: list[Lane] = []
        self._waiting = 0

    def add_lane(self, compartment: Compartment, limiter: AdaptiveLimit) -> Lane:
        self._lanes.append(lane := Lane(compartment, limiter))
        return lane

    async def enter(self, lane: Lane, caller: Caller, patience: float) -> Ticket:
        """Takes a slot, which the caller must give back with `leave`."""
        if lane.free > 0:
            return lane.take()
        if self._expected_wait(lane, caller.priority) > caller.priority.line_share * patience:
            raise lane.refusal()
        return await self._wait(lane, lane.lines[caller.priority], patience)

    def leave(self, lane: Lane) -> None:
        lane.compartment.give_back()
        lane.limiter.finish()
        while self._waiting and (first := self._first_that_can_start()):
            next_lane, line = first
            turn, _ = line.popitem(last=False)
            if not turn.done():
                turn.set_result(next_lane.take())

    def _expected_wait(self, lane: Lane, priority: Priority) -> float:
        ahead = sum(map(len, lane.lines[: priority + 1]))
        # Higher ranks that have yet to arrive will go first too. The head's age shows their effect.
        head_age = self._clock() - _head_came_at(line) if (line := lane.lines[priority]) else 0
        return max(head_age, ahead * lane.typical_seconds / lane.width)

    async def _wait(self, lane: Lane, line: Line, patience: float) -> Ticket:
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[Ticket | None] = loop.create_future()
        line[turn] = self._clock()
        self._waiting += 1
        timer = loop.call_later(patience, _give_up, turn)
        try:
            ticket = await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and turn.result():
                self.leave(lane)  # the slot arrived in the same instant as the cancellation
            raise
        finally:
            timer.cancel()
            line.pop(turn, None)
            self._waiting -= 1
        if ticket is None:
            raise lane.refusal()
        return ticket

    def _first_that_can_start(self) -> tuple[Lane, Line] | None:
        open_lanes = [lane for lane in self._lanes if lane.free > 0]
        for priority in Priority if open_lanes else ():
            lines = [(lane, lane.lines[priority]) for lane in open_lanes if lane.lines[priority]]
            if lines:
                return min(lines, key=lambda each: _head_came_at(each[1]))
        return None


def _give_up(turn: asyncio.Future[Ticket | None]) -> None:
    if not turn.done():
        turn.set_result(None)


def _head_came_at(line: Line) -> float:
    return next(iter(line.values()))
