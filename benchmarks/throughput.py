"""Requests a second on one core, and CPU a request, beside the same shop on two usual stacks.

    python -m benchmarks.throughput [--repeats N] [--stack NAME] [--kind NAME]

The shop has one core; the simulators, at 5 ms a call, and the shoppers have the others. Shoppers
ask again as soon as they are answered. Each stack gets the number of them at which it does best.
"""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic

import psutil
import uvloop

from benchmarks import peers
from benchmarks.figures import header, row, spread
from failsoft.settings.defaults import PROVIDERS
from failsoft_lab import cores
from failsoft_lab.load.pool import Pool
from failsoft_lab.load.request import Target
from failsoft_lab.load.shoppers import Shoppers
from failsoft_lab.simulators.control_client import ControlClient
from failsoft_lab.simulators.faults import Fault
from tests.support.simulators import simulators_process

STACKS = ("failsoft", "aiohttp", "httpx")
KINDS = ("card", "product", "quotes")
GOOD = (200, 201)
CROWDS = (2, 8, 32, 128)
PROVIDER_LATENCY_MS = 5
WARM_UP_SECONDS = 0.3
TRIAL_SECONDS = 0.7
WINDOW_SECONDS = 2


@contextmanager
def shop(stack, providers_url, core):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        if stack == "failsoft":
            command = [sys.executable, "-m", "failsoft_lab", "serve", "--data-dir", scratch]
            command += ["--set", f"providers_url={providers_url}"]
        else:
            command = [peers.install() / "uvicorn", "shop:app", "--app-dir", peers.HERE]
            command += ["--no-access-log"]
        process = subprocess.Popen(
            [*command, "--port", str(port)],
            env=os.environ
            | {"CLIENT": stack, "PROVIDERS": providers_url, "DATABASE": str(Path(scratch, "db"))},
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: cores.confine(core),
        )
        try:
            yield f"http://127.0.0.1:{port}", psutil.Process(process.pid)
        finally:
            process.kill()
            process.wait()


class Shopper:
    """Sends one request at a time through the load generator's pool."""

    hang_up = None

    def __init__(self, pool):
        self._pool = pool

    async def ask(self, request):
        self.request, self._status = request, asyncio.get_running_loop().create_future()
        self._pool.send(self)
        return await self._status

    def answered(self, status, body):
        self._status.set_result(0 if b'"degraded":[{' in body else status)

    def unanswered(self, why):
        self._status.set_result(0)

    unsendable = unanswered


async def measure(url, process, kind, crowd, seconds):
    """Requests a second that got a whole, good answer, and milliseconds of CPU for each."""
    pool, shoppers = Pool(Target.parse(url)), Shoppers(seed=crowd)
    answered, running = 0, True

    async def keep_asking(shopper):
        nonlocal answered
        while running:
            status = await shopper.ask(shoppers.request(kind))
            answered += status in GOOD

    def reading():
        return answered, sum(process.cpu_times()[:2]), monotonic()

    while await Shopper(pool).ask(shoppers.request(kind)) not in GOOD:
        if process.status() == psutil.STATUS_ZOMBIE:
            sys.exit(f"the shop at {url} did not start")
        await asyncio.sleep(0.1)
    asking = asyncio.gather(*(keep_asking(Shopper(pool)) for _ in range(crowd)))
    await asyncio.sleep(WARM_UP_SECONDS)
    before = reading()
    await asyncio.sleep(seconds)
    count, cpu, elapsed = (after - then for after, then in zip(reading(), before, strict=True))
    running = False
    await asking
    await pool.close()
    return count / elapsed, 1000 * cpu / max(count, 1)


async def best_crowd(url, process, kind):
    best, best_rate = None, 0
    for crowd in CROWDS:
        rate, _ = await measure(url, process, kind, crowd, TRIAL_SECONDS)
        if rate < best_rate:
            break
        best, best_rate = crowd, rate
    return best


async def compare(sim, core, stacks, kinds, repeats):
    async with ControlClient(sim.url, sim.token) as control:
        for provider in PROVIDERS:
            await control.set_fault(provider, Fault(latency_ms=PROVIDER_LATENCY_MS))
    header("request", "stack", "shoppers", "a second", "CPU ms each", "failsoft, times that")
    with ExitStack() as running:
        shops = {it: running.enter_context(shop(it, sim.url, core)) for it in stacks}
        for kind in kinds:
            crowds = {it: await best_crowd(*shops[it], kind) for it in stacks}
            runs = {it: [] for it in stacks}
            for _ in range(repeats):  # in turns, so that the machine's moods touch all alike
                for it in stacks:
                    runs[it].append(await measure(*shops[it], kind, crowds[it], WINDOW_SECONDS))
            for it in stacks:
                rates, cpu = zip(*runs[it], strict=True)
                ratios = [ours[0] / rate for ours, rate in zip(runs[stacks[0]], rates, strict=True)]
                row(kind, it, crowds[it], spread(rates, 0), spread(cpu, 2), spread(ratios))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--stack", choices=STACKS, action="append")
    parser.add_argument("--kind", choices=KINDS, action="append")
    options = parser.parse_args()
    everything = cores.available()
    core = frozenset(sorted(everything)[:1])
    cores.confine(everything - core or everything)
    with simulators_process() as sim:
        stacks, kinds = options.stack or STACKS, options.kind or KINDS
        uvloop.run(compare(sim, core, stacks, kinds, options.repeats))


if __name__ == "__main__":
    main()
