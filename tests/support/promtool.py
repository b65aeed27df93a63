"""Runs the real promtool."""

import os
import subprocess

from tests.support import programs


def environment():
    # Rule tests are serial and make much garbage: this saves about a fifth of their CPU.
    return os.environ | {"PROMTOOL": str(programs.promtool()), "GOGC": "400", "GOMAXPROCS": "1"}


def promtool(*arguments):
    """The finished process, with both of its streams in `stdout`."""
    return subprocess.run(
        [programs.promtool(), *arguments],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
