"""Environments from conda-forge, kept between checkouts."""

import asyncio
import os
from pathlib import Path

import rattler

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "trainpace"


async def install(folder: Path, packages: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


def installed(folder: Path, packages: list[str]) -> Path:
    stamp = folder / ".complete"
    if not stamp.exists() or stamp.read_text() != repr(packages):
        print(f"Installing {', '.join(packages)}", flush=True)
        asyncio.run(install(folder, packages))
        stamp.write_text(repr(packages))
    return folder
