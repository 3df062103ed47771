"""Runs a command under `run --inspect`."""

import json
import sys
from pathlib import Path

from harness import ROOT, explain, run, wrapped

RECORDING = Path("run.trainpace")
TRAININGS = ROOT / "tests" / "inspect" / "trainings.py"
# Of the trainings' usual network: both layers forward and for their weights, and the second for its input too.
NETWORK_FLOPS = 2 * 16 * (2 * 64 * 96 + 3 * 96 * 10)


def inspect(command, **options):
    done = run(wrapped(command, "--inspect", "--record", RECORDING), text=True, **options)
    assert done.returncode == 0, done.stderr
    return done, explain(RECORDING)


def training(name, python=sys.executable):
    return [str(python), str(TRAININGS), name]


def truth_in(output):
    return json.loads(next(line for line in output.splitlines() if line.startswith("truth ")).removeprefix("truth "))


def inspect_harmlessly(command):
    """Its losses, weights and compiled graphs have to be those of a run without trainpace."""
    bare = run(command, text=True)
    assert bare.returncode == 0, bare.stderr
    done, report = inspect(command)
    truth = truth_in(bare.stdout)
    assert truth["losses"]
    assert truth_in(done.stdout) == truth
    assert "trainpace: warning" not in done.stderr
    assert report["facts"]["parameters"] == truth["parameters"]
    assert report["facts"]["trainable_parameters"] == truth["trainable_parameters"]
    return report
