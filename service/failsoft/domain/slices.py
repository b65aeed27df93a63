"""Long lists are worked through a slice at a time, so that checkouts run in between."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

T = TypeVar("T")

SLICE_LENGTH = 200
"""About a millisecond of work, and few enough rows for one SQL statement."""


async def slices(items: Sequence[T]) -> AsyncIterator[tuple[int, Sequence[T]]]:
    """Each slice, after the index at which it starts."""
    for start in range(0, len(items), SLICE_LENGTH):
        yield start, items[start : start + SLICE_LENGTH]
        await asyncio.sleep(0)
