"""Made-up logs, for the tests of the reports."""

from datetime import datetime, timedelta
from pathlib import Path


def write_log(name, step_seconds, steps=400, every=1, head=""):
    """`step_seconds` gives the time of the steps up to each line."""
    time = datetime(2026, 3, 1)
    lines = [head]
    for step in range(every, steps + 1, every):
        time += timedelta(seconds=step_seconds(step) * every)
        lines.append(f"{time:%Y-%m-%d %H:%M:%S} step {step}/{2 * steps} loss {0.2 + 2 / (1 + 20 * step / steps):.4f}")
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def steady_log(name="steady.log", head=""):
    return write_log(name, lambda _: 2, head=head)


def slowing_log(name="slowing.log", head=""):
    return write_log(name, lambda step: 2 if step <= 200 else 6, head=head)


def every_command():
    """The words of each command that reports, but for those that watch a process."""
    return [
        ["explain", slowing_log()],
        ["compare", steady_log(), slowing_log()],
        ["estimate", "--model", "llama-3-8b", "--method", "lora", "--gpu", "3060", "--gpu", "a100-80gb", "--suggest"],
        ["check"],
        ["runs"],
        ["rules"],
        ["rules", "stall"],
    ]
