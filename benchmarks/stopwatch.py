"""The `failsoft` command with a stopwatch inside, for what cannot be seen from another process.

`GET /stopwatch` on the service gives its exact CPU time, and the longest that its event loop has
been held since the previous reading. `?holds=true` times the holds until the next reading, which
costs CPU of its own. `GET /collect` forces a full garbage collection, and gives its CPU time.
"""

import asyncio
import gc
import time

from failsoft import app
from failsoft_lab.cli import main

TICK_SECONDS = 0.001


class Stopwatch:
    def __init__(self):
        self._ticking = None
        self._held = self._busy = 0

    async def read(self, holds: bool = False):
        reading = {"cpu": time.process_time(), "held": self._held, "busy": self._busy}
        self._held = self._busy = 0
        if self._ticking:
            self._ticking.cancel()
        self._ticking = asyncio.create_task(self._tick()) if holds else None
        return reading

    async def _tick(self):
        """`busy` is the loop's own CPU time, which other programs on the machine do not add to."""
        while True:
            wall, cpu = time.perf_counter(), time.thread_time()
            await asyncio.sleep(TICK_SECONDS)
            self._held = max(self._held, time.perf_counter() - wall)
            self._busy = max(self._busy, time.thread_time() - cpu)


async def collect():
    started = time.thread_time()
    gc.collect()
    return {"cpu": time.thread_time() - started}


def describe_problems_and_add_stopwatch(api, describe=app.describe_problems):
    describe(api)
    api.add_api_route("/stopwatch", Stopwatch().read)
    api.add_api_route("/collect", collect)


if __name__ == "__main__":
    app.describe_problems = describe_problems_and_add_stopwatch
    main(prog_name="failsoft")
