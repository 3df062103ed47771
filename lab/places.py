"""Where the lab finds its scripts and what has been built."""

import os
from pathlib import Path

LAB = Path(__file__).resolve().parent
SCRIPTS = LAB / "scripts"
ROOT = LAB.parent
BUILD = ROOT / "build"
PROGRAM = Path(os.environ.get("MEASURED_PROGRAM", BUILD / "trainpace")).resolve()
