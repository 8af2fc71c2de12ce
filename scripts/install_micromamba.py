"""Installs conda-forge's micromamba as DIRECTORY/micromamba/bin/micromamba."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(directory: Path) -> None:
    cache = directory / "rattler-cache"
    records = await rattler.solve(
        ["conda-forge"],
        ["micromamba>=2"],
        gateway=rattler.Gateway(cache_dir=cache),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, directory / "micromamba", cache_dir=cache, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]).absolute()))
