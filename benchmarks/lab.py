"""What a user of the lab waits for, and what the lab takes from the machine.

python -m benchmarks.lab
"""

import json
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil

from benchmarks.figures import header, row, spread
from tests.support.lab import failsoft, lab_up
from tests.support.waiting import wait_for

REPEATS = 3
SETTLE_SECONDS = 3
WINDOW_SECONDS = 8
PANEL_QUERY = 'sum(rate(failsoft_checkouts_total{outcome="paid"}[4s])) > 0'


def seconds_for(action):
    started = time.monotonic()
    action()
    return time.monotonic() - started


def panel_has_data(prometheus):
    url = f"{prometheus}/api/v1/query?{urlencode({'query': PANEL_QUERY})}"
    with build_opener(ProxyHandler({})).open(url) as answer:
        return json.load(answer)["data"]["result"]


def one_lab(directory):
    started = time.monotonic()
    with lab_up(directory) as lab:
        wait_for(lambda: panel_has_data(lab.file.prometheus))
        figures = {"`up` to a panel with data, s": time.monotonic() - started}
        processes = [psutil.Process(lab.process.pid), *lab.descendants()]
        time.sleep(SETTLE_SECONDS)
        for process in processes:
            process.cpu_percent()
        time.sleep(WINDOW_SECONDS)
        return figures | {
            "the whole lab's CPU, cores": sum(it.cpu_percent() for it in processes) / 100,
            "its resident memory, MB": sum(it.memory_info().rss for it in processes) / 1e6,
            "`failsoft --help`, s": seconds_for(lambda: failsoft("--help")),
            "`failsoft flags`, s": seconds_for(lambda: lab.run("flags")),
            "`failsoft fault`, s": seconds_for(lambda: lab.run("fault", "reviews", "latency_ms=9")),
        }


def main():
    runs = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as scratch:
            runs.append(one_lab(Path(scratch)))
    header("what", "measured")
    for name in runs[0]:
        row(name, spread([run[name] for run in runs], 0 if name.endswith("MB") else 2))


if __name__ == "__main__":
    main()
