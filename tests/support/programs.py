"""The programs that tests run. Each function gives an executable, fetched on first use.

`python -m tests.support.programs` fetches them all.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from failsoft_lab.programs import FetchError, cached, find_prometheus, from_conda_forge, on_path


def prometheus():
    return find_prometheus()


def promtool():
    # Newer releases of Debian and Ubuntu have moved it to a package of its own.
    return on_path("promtool") or _from_debian("promtool", "prometheus") / "promtool"


def alertmanager():
    """Give it absolute paths: Debian's runs in a directory of its own."""
    return on_path("alertmanager") or on_path("prometheus-alertmanager") or _movable_alertmanager()


def amtool():
    return on_path("amtool") or _from_debian("prometheus-alertmanager") / "amtool"


def postgres():
    """`initdb`, `pg_ctl` and `psql` are beside it."""
    # Postgres refuses to run as root, and no other user can read root's own cache.
    cache = Path("/var/cache/failsoft") if os.geteuid() == 0 else None
    return from_conda_forge("postgresql", cache=cache) / "postgres"


def docker_compose():
    return from_conda_forge("docker-compose") / "docker-compose"


def k6():
    return from_conda_forge("k6") / "k6"


def actionlint():
    return from_conda_forge("actionlint") / "actionlint"


def chromium():
    def find():
        names = ("chromium", "google-chrome", "chromium-browser")
        return next(filter(None, map(on_path, names)), None)

    if not find() and os.geteuid() == 0 and on_path("apt-get"):
        _run("apt-get", "update")
        _run("apt-get", "install", "-y", "-o", "DPkg::Lock::Timeout=300", "chromium")
    if not (found := find()):
        raise FetchError("The browser tests need `chromium` or `google-chrome` on PATH.")
    return found


def _movable_alertmanager():
    """Debian's build reads its templates from a fixed path, and has no flag for another.

    A copy in which that path is relative, and just as long, runs without root or installing.
    """
    unpacked = _from_debian("prometheus-alertmanager")

    def fill(directory):
        program = (unpacked / "prometheus-alertmanager").read_bytes()
        fixed = b"/usr/share/prometheus/alertmanager"
        files = {
            "program": program.replace(fixed, fixed.replace(b"/usr", b"root")),
            "alertmanager": b'#!/bin/sh\ncd "$(dirname "$0")" && exec ./program "$@"\n',
        }
        for name, content in files.items():
            (directory / name).write_bytes(content)
            (directory / name).chmod(0o755)
        (directory / "root").symlink_to(unpacked.parent)

    return cached("alertmanager", fill) / "alertmanager"


def _from_debian(*packages):
    """Unpacks the first of `packages` that exists. Installing it would start a daemon."""

    def fill(directory):
        if not on_path("apt-get"):
            raise FetchError(
                "The tests need promtool, alertmanager and amtool on PATH. "
                "They come with the releases at https://prometheus.io/download/."
            )
        with tempfile.TemporaryDirectory() as scratch:
            # Package lists of our own need no root, and are never stale.
            Path(scratch, "lists", "partial").mkdir(parents=True)
            own = ("-o", f"Dir::State::lists={scratch}/lists", "-o", f"Dir::Cache={scratch}")
            _run("apt-get", *own, "update")
            known = _run("apt-cache", *own, "pkgnames", "prom").split()
            package = next((name for name in packages if name in known), packages[-1])
            _run("apt-get", *own, "download", package, cwd=scratch)
            _run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), directory)

    return cached(f"debian-{packages[0]}", fill) / "usr" / "bin"


def _run(*command, cwd=None):
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise FetchError(f"`{' '.join(map(str, command))}` failed:\n{done.stderr}")
    return done.stdout


if __name__ == "__main__":
    for program in (
        prometheus,
        promtool,
        alertmanager,
        amtool,
        postgres,
        docker_compose,
        actionlint,
        chromium,
    ):
        print(f"{program.__name__}: {program()}", flush=True)
