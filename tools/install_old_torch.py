"""Installs the oldest Python and PyTorch that `run --inspect` is tested on, with trainers of that time.

PyTorch is conda-forge's CPU build, since the wheel brings gigabytes of CUDA with it.
"""

import subprocess
from pathlib import Path

from conda_forge import CACHE, installed

FOLDER = CACHE / "torch-2.1"
REQUIREMENTS = Path(__file__).resolve().parents[1] / "requirements" / "old-torch.txt"

if __name__ == "__main__":
    python = installed(FOLDER, ["python 3.8.*", "pytorch-cpu 2.1.*", "numpy", "pip"]) / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS], check=True)
