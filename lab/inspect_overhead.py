"""Measures what `run --inspect` adds to a steady step of about 30 ms.

Two copies of one training take turns, a few steps at a time, so that both meet the same machine. Both are under
`trainpace run`, and one is inspected. Steps vary by more than the hooks cost, so the same is also done with steps that
do next to nothing, which gives that cost itself.
"""

import argparse
import contextlib
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[1] / "build" / "trainpace"
STEP_SECONDS = 0.03
WIDTH = 512


def train(batch: int) -> None:
    """For each count on stdin, takes that many steps, and prints the wall and CPU seconds of one."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    width = WIDTH if batch > 1 else 8
    model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(4)))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    item = {name: torch.randn(batch, width) for name in ("inputs", "targets", "weights")}
    items: list[dict[str, torch.Tensor]] = [item] * 1_000_000
    batches = iter(torch.utils.data.DataLoader(items, batch_size=None))  # type: ignore[arg-type]
    for line in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        for _ in range(int(line)):
            data = next(batches)
            ((model(data["inputs"]) - data["targets"]) * data["weights"]).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
        print((time.perf_counter() - wall) / int(line), (time.process_time() - cpu) / int(line), flush=True)


def start(batch: int, flags: list[str], stack: contextlib.ExitStack) -> "subprocess.Popen[str]":
    recording = f"{stack.enter_context(tempfile.TemporaryDirectory())}/run.trainpace"
    command = [str(PROGRAM), "run", *flags, "--record", recording, "--", sys.executable, __file__, f"--train={batch}"]
    pipe = subprocess.PIPE
    return stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True))


def turn(process: "subprocess.Popen[str]", steps: int) -> list[float]:
    assert process.stdin
    assert process.stdout
    print(steps, file=process.stdin, flush=True)
    return [float(word) for word in process.stdout.readline().split()]


def batch_for_a_step() -> int:
    with contextlib.ExitStack() as stack:
        process = start(256, [], stack)
        return round(256 * STEP_SECONDS / min(turn(process, 10)[1] for _ in range(5)))


def compare(batch: int, steps: int, rounds: int) -> None:
    """Two processes can differ for good, as by where their memory lies, so each pair has only some of the rounds."""
    pairs = 4
    results: list[tuple[list[float], list[float]]] = []
    for _ in range(pairs):
        with contextlib.ExitStack() as stack:
            plain, inspected = start(batch, [], stack), start(batch, ["--inspect"], stack)
            for process in (plain, inspected):
                turn(process, 20)
            for number in range(rounds // pairs):
                times = {each: turn(each, steps) for each in ((plain, inspected), (inspected, plain))[number % 2]}
                results.append((times[plain], times[inspected]))
    for place, clock in enumerate(("wall", "CPU")):
        step = statistics.median(plain_times[place] for plain_times, _ in results)
        extra = sorted(with_it[place] - without[place] for without, with_it in results)
        # The median's 95% interval, by ranks.
        low, middle, high = (
            extra[round((len(extra) + side * 1.96 * math.sqrt(len(extra))) / 2)] for side in (-1, 0, 1)
        )
        print(
            f"{clock:>4} time: {step * 1e3:.2f} ms a step, and {middle * 1e6:+.0f} µs ({low * 1e6:+.0f} to "
            f"{high * 1e6:+.0f}) with --inspect: {middle / STEP_SECONDS:+.2%} of 30 ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=400, choices=range(40, 100_000), metavar="N")
    parser.add_argument("--train", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.train:
        train(args.train)
        return
    print("Steps of about 30 ms")
    compare(batch_for_a_step(), 4, args.rounds)
    print("Steps that do next to nothing")
    compare(1, 100, args.rounds)


if __name__ == "__main__":
    main()
