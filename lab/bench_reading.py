"""Times `explain` on long logs, beside a Python loop over the same fields, and on the recording of a month."""

import argparse
import datetime
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import judged, timed
from places import BUILD, PROGRAM

STEPS_AN_EPOCH = 5000
SECONDS_A_STEP = 0.25
FIELDS = re.compile(
    rb"(\S+ \S+) INFO Epoch \[(\d+)\]\[(\d+)/(\d+)\] lr: (\S+) time: (\S+) data_time: (\S+) memory: (\d+) loss: (\S+)"
)


def write_log(path: Path, megabytes: int) -> None:
    noise = random.Random(1)
    now = datetime.datetime(2026, 1, 1)
    with path.open("w") as file:
        epoch = 0
        while file.tell() < megabytes * 10**6:
            epoch += 1
            for step in range(1, STEPS_AN_EPOCH + 1):
                seconds = SECONDS_A_STEP * (0.9 + 0.2 * noise.random())
                now += datetime.timedelta(seconds=seconds)
                file.write(
                    f"{now.isoformat(' ', 'milliseconds')} INFO Epoch [{epoch}][{step}/{STEPS_AN_EPOCH}] lr: 1.0e-04 "
                    f"time: {seconds:.4f} data_time: {0.01 * noise.random():.4f} memory: 9120 "
                    f"loss: {5 / epoch**0.3 + 0.1 * noise.random():.4f}\n"
                )
            file.write(f"{now.isoformat(' ', 'milliseconds')} INFO Saving checkpoint at {epoch} epochs\n")


def python_loop(path: Path) -> float:
    """Its seconds. It converts each field, and keeps none."""
    start = time.perf_counter()
    with path.open("rb") as file:
        for line in file:
            if found := FIELDS.match(line):
                stamp, epoch, step, total, rate, seconds, data, memory, loss = found.groups()
                _ = datetime.datetime.fromisoformat(stamp.decode()), int(epoch), int(step), int(total), int(memory)
                _ = float(rate), float(seconds), float(data), float(loss)
    return time.perf_counter() - start


def explain(path: Path, seconds_a_step: float) -> tuple[float, int]:
    report = path.with_suffix(".json")
    measured = timed([PROGRAM, "explain", path, "-o", report])
    pace = json.loads(report.read_text())["pace"]["seconds_per_step"]
    if abs(pace / seconds_a_step - 1) > 0.01:
        sys.exit(f"the pace of {path.name} is wrong: {pace}")
    return measured


def logs(folder: Path) -> bool:
    results, rates = [], []
    for megabytes, rounds in ((300, 3), (3000, 1)):
        log = folder / "train.log"
        write_log(log, megabytes)
        taken = [(*explain(log, SECONDS_A_STEP), python_loop(log)) for _ in range(rounds)]
        ours, peak, theirs = (statistics.median(column) for column in zip(*taken, strict=True))
        rates.append(megabytes / ours)
        line = (
            f"{megabytes} MB of log: {ours:.2f} s, {peak / 2**20:.0f} MiB; Python {theirs:.1f} s, {theirs / ours:.1f}×"
        )
        results.append(judged(line, theirs >= 3 * ours and peak < 100 * 2**20 and rates[-1] > 0.8 * rates[0]))
    return all(results)


def month(folder: Path) -> bool:
    recording = folder / "month.trainpace"
    days = subprocess.check_output([BUILD / "tests" / "write_month", recording], text=True).splitlines()
    held = [float(day.split()[1]) for day in days]
    seconds = statistics.median(explain(recording, 1)[0] for _ in range(3))
    megabytes = recording.stat().st_size / 1e6
    line = (
        f"30 days: {held[0]:.0f} MiB of memory on day 1, {held[9]:.0f} on day 10, {held[-1]:.0f} on day 30; "
        f"{megabytes:.1f} MB on disk, read in {seconds:.2f} s"
    )
    return judged(line, held[-1] < 1.2 * held[9] and megabytes < 100 and seconds < 1.5)


def main() -> int:
    parts = {part.__name__: part for part in (logs, month)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default, both")
    with tempfile.TemporaryDirectory() as folder:
        results = [parts[name](Path(folder)) for name in parser.parse_args().parts or parts]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
