"""Measures what trainpace costs a live training, beside py-spy and Austin. Needs an otherwise idle machine."""

import argparse
import contextlib
import json
import math
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import Command, judged
from places import BUILD, PROGRAM, SCRIPTS

TRAINER: Command = [sys.executable, SCRIPTS / "steady.py"]
START_SECONDS = 15
ROUNDS = 4
ROUND_SECONDS = 4
MOST_MEBIBYTES = 8
MOST_COUNT_ERROR = 0.03
SAMPLERS: dict[str, Command] = {
    "trainpace": [BUILD / "tests" / "sample_stacks"],
    "Austin": ["austin", "-i", "10ms", "-o", os.devnull, "-p"],
    "py-spy": ["py-spy", "record", "--nonblocking", "-r", "100", "-f", "raw", "-o", os.devnull, "-p"],
}


@contextlib.contextmanager
def running(command: Command) -> Iterator[int]:
    null = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=null, stdout=null, stderr=null, start_new_session=True) as process:
        try:
            yield process.pid
            if process.poll() is not None:
                sys.exit(f"{command} ended early")
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait()


def children(pid: int) -> list[int]:
    return [int(word) for file in Path(f"/proc/{pid}/task").glob("*/children") for word in file.read_text().split()]


def is_ours(pid: int) -> bool:
    return Path(f"/proc/{pid}/exe").resolve() == PROGRAM


def own_processes(relay: int) -> list[int]:
    return [relay, *(pid for child in children(relay) if is_ours(child) for pid in own_processes(child))]


def recorder_and_command(relay: int) -> tuple[int, int]:
    return next((pid, child) for pid in own_processes(relay) for child in children(pid) if not is_ours(child))


class Meter:
    """The CPU time of some processes, in percent of one core."""

    def __init__(self, pids: list[int]) -> None:
        self.pids = pids
        self.start, self.used = time.monotonic(), self.nanoseconds()

    def nanoseconds(self) -> int:
        # The id of a process's CPU clock, as clock_getcpuclockid(3) makes it. That counts ended threads too.
        return sum(time.clock_gettime_ns((~pid << 3) | 2) for pid in self.pids)

    def percent(self) -> float:
        return (self.nanoseconds() - self.used) / 1e7 / (time.monotonic() - self.start)


def pss_mebibytes(pids: list[int]) -> float:
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def peak_mebibytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) / 1024


@contextlib.contextmanager
def watched(command: Command, seconds: float = START_SECONDS) -> Iterator[int]:
    with running([PROGRAM, "run", "--", *command]) as relay:
        time.sleep(seconds)
        yield relay


def cost_of_samplers(trainer: int) -> dict[str, float]:
    rounds: dict[str, list[float]] = {name: [] for name in SAMPLERS}
    for _ in range(ROUNDS):
        for name, command in SAMPLERS.items():
            with running([*command, str(trainer)]) as sampler:
                time.sleep(1)
                meter = Meter([sampler])
                time.sleep(ROUND_SECONDS)
                rounds[name].append(meter.percent())
    return {name: statistics.median(percents) for name, percents in rounds.items()}


def cost_when_calm(pids: list[int]) -> tuple[float, float]:
    """Percent and MiB, in the second minute of training. Sampling has mostly slowed down by then."""
    meter = Meter(pids)
    time.sleep(45)
    return meter.percent(), pss_mebibytes(pids)


def judge_count() -> bool:
    """Compares the last run's steps with those that it wrote down. A calm, silent loop is counted only in bursts."""
    true = Path("steps").read_text().count("\n")
    Path("steps").unlink()
    counted = json.loads(subprocess.check_output([PROGRAM, "explain", "--format", "json"]))["basis"].get("steps")
    if counted is None:
        return judged(f"it gives no count of its {true} steps", False)
    return judged(f"its count of steps: {counted:.0f} of {true}", abs(counted / true - 1) <= MOST_COUNT_ERROR)


def sampling() -> bool:
    results = []
    for flag, wanted in (("--idle-threads=0", 0.2), ("--silent", 0.5), ("--idle-threads=100", 0.2)):
        with watched([*TRAINER, flag]) as relay:
            meter = Meter(own_processes(relay))
            costs = cost_of_samplers(recorder_and_command(relay)[1])
            early = meter.percent()
            calm, memory = cost_when_calm(meter.pids)
            peak = peak_mebibytes(recorder_and_command(relay)[0])
        listed = ", ".join(f"{name} {percent:.2f}%" for name, percent in costs.items())
        results += [
            judged(f"{flag}, stacks at 100 Hz: {listed}", costs["trainpace"] <= costs["Austin"]),
            judged(f"all of run: {early:.2f}% at first, then {calm:.2f}%", calm <= wanted * costs["Austin"]),
            judged(
                f"its memory: {memory:.1f} MiB; the recorder's highest RSS: {peak:.1f} MiB", memory <= MOST_MEBIBYTES
            ),
            judge_count(),
        ]
    return all(results)


def slowdown() -> bool:
    """The recorder is stopped in every other round, since two runs differ by more than it could cost."""
    pairs, seconds = 80, 0.75
    spans: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    with watched([*TRAINER, f"--threads={os.cpu_count()}"]) as relay:
        recorder = recorder_and_command(relay)[0]
        for is_on in [True, False, False, True] * (pairs // 2):
            os.kill(recorder, signal.SIGCONT if is_on else signal.SIGSTOP)
            spans[is_on].append((time.monotonic(), time.monotonic() + seconds))
            time.sleep(seconds)
    ends = [float(line) for line in Path("steps").read_text().splitlines()[:-1]]

    def pace(start: float, end: float) -> float:
        within = [each for each in ends if start <= each <= end]
        return (within[-1] - within[0]) / (len(within) - 1)

    changes = [100 * math.log(pace(*on) / pace(*off)) for on, off in zip(spans[True], spans[False], strict=True)]
    mean, margin = statistics.mean(changes), 1.99 * statistics.stdev(changes) / math.sqrt(pairs)
    return judged(
        f"slowdown on all cores: {mean:+.1f}% (95%: {mean - margin:+.1f} to {mean + margin:+.1f})", mean < margin
    )


def printing() -> bool:
    """Both run on a terminal, which an outer `script` gives them."""
    megabytes = 100
    with Path("output").open("w") as file:
        for step in range(megabytes * 10**6 // 50):
            file.write(f"step {step} loss {1 / (step + 1):.6f}".ljust(49) + "\n")
    commands = {
        "trainpace": f"{shlex.quote(str(PROGRAM))} run -- cat output",
        "script": "script -qc 'cat output' /dev/null",
    }
    rates: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(3):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(
                ["script", "-eqc", command, os.devnull], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, check=True
            )
            rates[name].append(megabytes / (time.perf_counter() - start))
    ours, theirs = (statistics.median(each) for each in rates.values())
    return judged(f"printing {megabytes} MB: {ours:.0f} MB/s, and {theirs:.0f} under script", ours >= theirs / 2)


def ranks() -> bool:
    """Their steps sleep, as on GPUs, or they would need a core each."""
    costs = {}
    for count in (1, 8):
        Path("steps").write_text("")
        launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={count}", "--no-python"]
        with watched([*launcher, "--master-addr=127.0.0.1", *TRAINER, "--workers=8", "--sleep=0.3"], 0) as relay:
            while Path("steps").read_text().count("\n") < count * START_SECONDS / 0.3:
                time.sleep(1)
            meter = Meter(own_processes(relay))
            time.sleep(40)
            costs[count] = meter.percent()
            memory = pss_mebibytes(meter.pids)
    line = f"8 ranks with 8 workers each: {costs[8]:.2f}%, {memory:.1f} MiB; 1 rank: {costs[1]:.2f}%"
    return judged(line, costs[8] < min(3, 8 * costs[1]))


def main() -> int:
    parts: dict[str, Callable[[], bool]] = {part.__name__: part for part in (sampling, slowdown, printing, ranks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default, all")
    results = []
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["TRAINPACE_HOME"] = folder
            results.append(parts[name]())
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
