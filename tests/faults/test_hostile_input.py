"""Under a cap on memory and on CPU time, a huge or deeply nested file is read as far as the limits go, or refused."""

from pathlib import Path

import pytest
from harness import PROGRAM, explain, run

DEPTH = 100_000
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 40))
FILES = {
    "aliases.yaml": lambda: ALIASES,
    "repeats.yaml": lambda: f"a: &x {'y' * DEPTH}\nb: [{'*x, ' * 30_000}]",
    "report.json": lambda: '{"schema": 1, "verdict": {"a": ' + "[" * DEPTH + "]" * DEPTH + '}, "baseline": {}}',
    "config.json": lambda: '{"model_type": "llama", "quantization_config": ' + "[" * DEPTH + "]" * DEPTH + "}",
    "cycle.yaml": lambda: "a: &a {b: *a, <<: *a}",
    "deep.yaml": lambda: "a: " + "[" * DEPTH + "]" * DEPTH,
    "deep.toml": lambda: "a = " + "[" * DEPTH + "]" * DEPTH,
    "dotted.toml": lambda: "a" + ".a" * DEPTH + " = 1",
    "header.toml": lambda: "[a" + ".a" * DEPTH + "]",
    "deep.json": lambda: '{"a":' * DEPTH + "1" + "}" * DEPTH,
    "deep.ipynb": lambda: '{"nbformat": 4, "cells": ' + "[" * DEPTH + "]" * DEPTH + "}",
    "long.yaml": lambda: "key: 1\n" * 5_000_000,
    "one-line.log": lambda: "loss 1 " * 30_000_000,
    "wide.csv": lambda: "step," * 500_000 + "\n" + "1," * 500_000,
}


def capped(*words):
    return run(["prlimit", f"--as={2**30}", "--cpu=30", PROGRAM, *words])


@pytest.mark.parametrize("name", FILES)
def test_explain_and_estimate(name):
    Path(name).write_text(FILES[name]())
    done = capped("explain", name)
    assert (done.returncode == 0 and done.stdout) or (done.returncode == 2 and name.encode() in done.stderr)
    done = capped("estimate", "--model", name, "--gpu", "3090")
    assert done.returncode == 2
    assert name.encode() in done.stderr


def test_what_is_left_out_of_a_config_is_said():
    Path("aliases.yaml").write_text("batch_size: 8\n" + ALIASES)
    report = explain("aliases.yaml")
    assert report["settings"]["batch_size"] == 8
    assert any("aliases.yaml" in note and "passed over" in note for note in report["notes"])


def test_a_config_that_is_too_large_is_refused():
    Path("long.yaml").write_text(FILES["long.yaml"]())
    done = capped("explain", "long.yaml")
    assert (done.returncode, b"too large for a config" in done.stderr) == (2, True)
