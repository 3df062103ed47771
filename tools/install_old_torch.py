"""Installs the oldest Python and PyTorch that `run --inspect` is tested on, with trainers of that time.

PyTorch is conda-forge's CPU build, since the wheel brings gigabytes of CUDA with it.
"""

import asyncio
import subprocess
from pathlib import Path

import rattler
from install_pythons import FOLDER as PYTHONS

FOLDER = PYTHONS.parent / "torch-2.1"
REQUIREMENTS = Path(__file__).resolve().parents[1] / "requirements" / "old-torch.txt"


async def main() -> None:
    stamp = FOLDER / ".complete"
    if stamp.exists() and stamp.read_text() == REQUIREMENTS.read_text():
        return
    print("Installing PyTorch 2.1", flush=True)
    wanted = ["python 3.8.*", "pytorch-cpu 2.1.*", "numpy", "pip"]
    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, FOLDER, show_progress=False)
    subprocess.run([FOLDER / "bin" / "python", "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS], check=True)
    stamp.write_text(REQUIREMENTS.read_text())


if __name__ == "__main__":
    asyncio.run(main())
