"""Installs a conda-forge package, with no conda and no root."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from failsoft_lab.programs.cache import FetchError, cached

FETCH_TIMEOUT_SECONDS = 600


def from_conda_forge(
    package: str, tell: Callable[[str], None] = lambda _: None, cache: Path | None = None
) -> Path:
    """The `bin` directory of the package's newest release, fetched on first use."""

    def fill(prefix: Path) -> None:
        tell(f"Fetching {package} from conda-forge into {prefix}. This happens once.")
        # A thread of its own, because the caller may be inside an event loop.
        thread = ThreadPoolExecutor(1)
        try:
            thread.submit(asyncio.run, _install(package, prefix)).result()
        except Exception as error:  # rattler's errors share no base class
            cause = str(error) or type(error).__name__
            raise FetchError(f"Could not fetch {package} from conda-forge: {cause}") from error
        finally:
            thread.shutdown(wait=False)

    return cached(package, fill, cache) / "bin"


async def _install(package: str, prefix: Path) -> None:
    import rattler

    downloads = prefix.parent / "downloads"
    async with asyncio.timeout(FETCH_TIMEOUT_SECONDS):
        records = await rattler.solve(
            ["conda-forge"],
            [package],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=downloads / "packages", show_progress=False
        )
