"""Times `explain` on the made-up recordings of jobs with 32 and 320 ranks, and takes its peak memory."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import timed
from places import BUILD, PROGRAM

RANKS_EACH = 8
HOURS = 12
ROUNDS = 3
MOST_BYTES = 10**9
MOST_GROWTH = 1.25  # of the time for each rank


def explain(folder: Path, ranks: int) -> tuple[float, int]:
    """Seconds and bytes."""
    report = folder.with_suffix(".json")
    measured = timed([PROGRAM, "explain", folder, "-o", report])
    verdict = json.loads(report.read_text())
    if len(verdict["ranks"]) != ranks or verdict["findings"][0].get("ranks") != [ranks - 1]:
        sys.exit(f"the verdict on {ranks} ranks is wrong: {verdict['verdict']}")
    return measured


def measure(ranks: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "job")
        subprocess.run([BUILD / "tests" / "write_nodes", folder, str(ranks // RANKS_EACH), str(HOURS)], check=True)
        on_disk = sum(file.stat().st_size for file in folder.iterdir())
        times, peaks = zip(*(explain(folder, ranks) for _ in range(ROUNDS)), strict=True)
    seconds = statistics.median(times)
    print(f"{ranks:4} ranks {on_disk / 1e6:6.0f} MB on disk {seconds:7.2f} s {max(peaks) / 1e6:6.0f} MB of memory")
    return seconds / ranks, max(peaks)


def main() -> int:
    (few, _), (many, peak) = measure(32), measure(320)
    print(f"a rank takes {many / few:.2f} times as long among 320 as among 32")
    return 0 if many / few <= MOST_GROWTH and peak < MOST_BYTES else 1


if __name__ == "__main__":
    sys.exit(main())
