"""Where the lab finds its scripts and what has been built."""

from pathlib import Path

LAB = Path(__file__).resolve().parent
SCRIPTS = LAB / "scripts"
ROOT = LAB.parent
BUILD = ROOT / "build"
PROGRAM = BUILD / "trainpace"
