"""Keeps a cancellation from being lost inside the HTTP client."""

import asyncio


class HeedingCancellation:
    """Goes around any await on pyreqwest, which drops a cancellation that comes with the answer."""

    __slots__ = ("_asked_before", "_task")

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task
        self._task, self._asked_before = task, task.cancelling()

    def __exit__(self, *_: object) -> None:
        if self._task.cancelling() > self._asked_before:
            raise asyncio.CancelledError
