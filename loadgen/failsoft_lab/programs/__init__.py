"""Finds the programs that the lab runs, or fetches them once into the user's cache."""

import shutil
from collections.abc import Callable
from pathlib import Path

from failsoft.errors import InputError
from failsoft_lab.programs.cache import FetchError, cached
from failsoft_lab.programs.conda_forge import from_conda_forge

__all__ = ["FetchError", "cached", "find_prometheus", "from_conda_forge", "on_path"]


def on_path(executable: str) -> Path | None:
    found = shutil.which(executable)
    return Path(found).absolute() if found else None


def find_prometheus(tell: Callable[[str], None] = lambda _: None) -> Path:
    """The Prometheus on PATH, else conda-forge's. `tell` hears of a download before it starts."""
    try:
        return on_path("prometheus") or from_conda_forge("prometheus", tell) / "prometheus"
    except FetchError as error:
        raise InputError(
            f"{error}\nTo go on, do one of these:\n"
            "  - connect to the network and run `failsoft doctor`\n"
            "  - put `prometheus` on PATH (brew install prometheus, apt install prometheus)\n"
            "  - use one that already runs: failsoft up --prometheus URL\n"
            "  - do without graphs and alerts: failsoft up --no-prometheus"
        ) from None
