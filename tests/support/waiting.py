"""Tests wait for a condition, with a generous limit, and never for a length of time."""

import asyncio
import time

import pytest

LIMIT_SECONDS = 90
POLL_SECONDS = 0.1


def wait_for(condition, limit=LIMIT_SECONDS):
    """The first true value of `condition()`."""
    give_up_at = time.monotonic() + limit
    while not (value := condition()):
        _fail_after(give_up_at, condition)
        time.sleep(POLL_SECONDS)
    return value


async def eventually(condition, limit=LIMIT_SECONDS):
    """The first true value of `await condition()`."""
    give_up_at = time.monotonic() + limit
    while not (value := await condition()):
        _fail_after(give_up_at, condition)
        await asyncio.sleep(POLL_SECONDS)
    return value


def _fail_after(give_up_at, condition):
    if time.monotonic() > give_up_at:
        pytest.fail(f"never came true: {getattr(condition, '__qualname__', condition)}")
