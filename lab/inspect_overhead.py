"""Measures what the hooks of `run --inspect` add to a steady step of about 30 ms.

One training, under `run --inspect`, takes pairs of steps: one with the hooks, and one with PyTorch's own functions put
back. Two processes would not do, since they differ by more than that for good, as by where their memory lies.
"""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

import torch
from places import PROGRAM
from torch.optim.optimizer import _global_optimizer_post_hooks as optimizer_hooks

STEP_SECONDS = 0.03
WIDTH = 512


class Training:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        self.model = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(4)))
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=1e-4)
        self.use_batch(256)

    def use_batch(self, size: int) -> None:
        items: Any = [{name: torch.randn(size, WIDTH) for name in ("inputs", "targets", "weights")}] * 1_000_000
        self.batches = iter(torch.utils.data.DataLoader(items, batch_size=None))

    def step(self) -> tuple[float, float]:
        """Its wall and CPU seconds."""
        wall, cpu = time.perf_counter(), time.process_time()
        data = next(self.batches)
        ((self.model(data["inputs"]) - data["targets"]) * data["weights"]).square().mean().backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return time.perf_counter() - wall, time.process_time() - cpu


def measure(pairs: int) -> None:
    training = Training()
    training.use_batch(round(256 * STEP_SECONDS / min(training.step()[1] for _ in range(30))))
    installed: dict[int, Any] = dict(optimizer_hooks)
    (hooks,) = (hook.__self__ for hook in installed.values())

    def step(is_hooked: bool) -> tuple[float, float]:
        for owner, name, original, wrapper in hooks.patches.made:
            setattr(owner, name, wrapper if is_hooked else original)
        optimizer_hooks.clear()
        optimizer_hooks.update(installed if is_hooked else {})
        return training.step()

    results = [{each: step(each) for each in ((False, True), (True, False))[number % 2]} for number in range(pairs)]
    assert hooks.session.steps == 30 + pairs, "the hooks did not see every other step"
    for place, clock in enumerate(("wall", "CPU")):
        plain = statistics.median(pair[False][place] for pair in results)
        extra = sorted(pair[True][place] - pair[False][place] for pair in results)
        # The median's 95% interval, by ranks.
        low, middle, high = (extra[round((pairs + side * 1.96 * math.sqrt(pairs)) / 2)] for side in (-1, 0, 1))
        print(
            f"{clock:>4} time: {plain * 1e3:.1f} ms a step, and {middle * 1e6:+.0f} µs ({low * 1e6:+.0f} to "
            f"{high * 1e6:+.0f}) with the hooks: {middle / plain:+.2%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000, choices=range(20, 100_000), metavar="N")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        measure(args.pairs)
        return
    with tempfile.TemporaryDirectory() as folder:
        inside = [sys.executable, __file__, "--inside", f"--pairs={args.pairs}"]
        command = [str(PROGRAM), "run", "--inspect", "--quiet", "--record", f"{folder}/run.trainpace", "--", *inside]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    sys.exit(done.stderr if done.returncode else 0)


if __name__ == "__main__":
    main()
