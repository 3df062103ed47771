"""What the benchmarks share."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]


def timed(command: Command) -> tuple[float, int]:
    """Its seconds, and its peak of resident bytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def judged(line: str, is_met: bool) -> bool:
    print(f"{'ok    ' if is_met else 'MISSED'} {line}", flush=True)
    return is_met
