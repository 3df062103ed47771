"""Installs each CPython that the stack sampler supports from conda-forge, for the tests.

With the argument "windows", those for Wine.
"""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler
from conda_forge import CACHE, install

FOLDER = CACHE / "pythons"
# A "t" marks a free-threaded build.
VERSIONS = ["3.7", "3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t"]
WINDOWS_VERSIONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"]


def specification(version: str) -> str:
    return f"python-freethreading {version[:-1]}.*" if version.endswith("t") else f"python {version}.*"


async def install_for_windows(version: str, folder: Path) -> None:
    platform = rattler.Platform("win-64")
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0"))
    ]
    records = await rattler.solve(
        ["conda-forge"],
        [specification(version), "tqdm", "pip"],
        platforms=[platform, rattler.Platform("noarch")],
        virtual_packages=virtual,
    )
    await rattler.install(records, folder, platform=platform, show_progress=False)
    # To Windows, this and Lib are one folder.
    if (folder / "lib").exists():
        shutil.copytree(folder / "lib", folder / "Lib", dirs_exist_ok=True)
        shutil.rmtree(folder / "lib")


async def main() -> None:
    for_windows = sys.argv[1:] == ["windows"]
    for version in WINDOWS_VERSIONS if for_windows else VERSIONS:
        folder = FOLDER / (f"windows-{version}" if for_windows else version)
        if not (folder / ".complete").exists():
            print(f"Installing Python {version}", flush=True)
            await (install_for_windows(version, folder) if for_windows else install(folder, [specification(version)]))
            (folder / ".complete").touch()


if __name__ == "__main__":
    asyncio.run(main())
