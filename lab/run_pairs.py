"""Runs pairs of trainings that differ in one thing, and scores what `compare` says of each."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from places import PROGRAM, SCRIPTS

PACKAGE = """import numpy as np
def smooth(signal):
    spectrum = np.resize(signal.numpy(), 4096)
    for _ in range({rounds}):
        spectrum = np.fft.irfft(np.fft.rfft(spectrum))
    return signal
"""


@dataclass
class SetUp:
    batch: int = 128
    workers: int = 0
    release: int = 1  # of the package; each takes five times as long as the one before
    variables: dict[str, str] = field(default_factory=dict)


USUAL = SetUp()
# The change, and then the status, the first difference and the finding that it has to give.
PAIRS = {
    "nothing": (USUAL, "same", None, None),
    "batch": (replace(USUAL, batch=384), "slower", "batch_size", "more-work"),
    "workers": (replace(USUAL, workers=1), "faster", "loader_workers", None),
    "variable": (
        replace(USUAL, variables={"PYTHONTRACEMALLOC": "15"}),
        "slower",
        "PYTHONTRACEMALLOC",
        "slower-than-before",
    ),
    "package": (replace(USUAL, release=2), "slower", "smoothing", "slower-than-before"),
}


def record(name: str, set_up: SetUp, folder: Path) -> Path:
    """Each run also has a seed and an output folder of its own, which must not be listed."""
    site = folder / f"site{set_up.release}"
    (site / f"smoothing-{set_up.release}.0.dist-info").mkdir(parents=True, exist_ok=True)
    (site / "smoothing.py").write_text(PACKAGE.format(rounds=5 ** (set_up.release - 1)))
    flags = {"batch_size": set_up.batch, "num_workers": set_up.workers, "seed": len(name), "output_dir": folder / name}
    recording = folder / f"{name}.trainpace"
    subprocess.run(
        [str(PROGRAM), "run", "--record", str(recording), "--", sys.executable, "adjustable.py"]
        + [f"--{flag}={value}" for flag, value in flags.items()],
        cwd=SCRIPTS,
        env=os.environ | set_up.variables | {"PYTHONPATH": str(site), "TRAINPACE_HOME": str(folder)},
        capture_output=True,
        check=True,
    )
    return recording


def main() -> int:
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, (set_up, status, difference, finding) in PAIRS.items():
            # A shared machine drifts, so the two follow each other.
            before = record(f"before-{name}", USUAL, Path(folder))
            command = [PROGRAM, "compare", before, record(name, set_up, Path(folder)), "--format", "json"]
            answer = json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)
            first = next((each["name"] for each in answer["differences"]), None)
            ids = [each["id"] for each in answer["findings"] if each["id"] in ("more-work", "slower-than-before")]
            passes = (answer["verdict"]["status"], first, ids) == (status, difference, [finding] if finding else [])
            failures += not passes
            print(f"{name:10}{'ok' if passes else 'WRONG':7}{answer['verdict']['summary']}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
