"""Runs Windows programs under Wine, in a prefix of the tests' own."""

import json
import os
import subprocess
from pathlib import Path

from harness import PATIENCE, ROOT, VALIDATOR
from install_pythons import FOLDER

BUILD = ROOT / "build" / "windows"
PREFIX = BUILD / "wine"
SETTINGS = {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;pdh=n",
    "LC_ALL": "C.UTF-8",
}


def as_windows(path):
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def python(version="3.10"):
    return as_windows(FOLDER / f"windows-{version}" / "python.exe")


EXE = as_windows(BUILD / "trainpace.exe")


def wine(*words):
    return ["wine", *map(str, words)]


def wrapped(command, *options):
    return wine(EXE, "run", *options, "--", *command)


def run(command, **options):
    streams = {"input": b"", "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, timeout=streams.pop("timeout", PATIENCE), check=False, **streams)


def answer(*words, **options):
    done = run(wine(EXE, *words, "--format", "json"), **options)
    assert done.returncode == 0, done.stderr
    VALIDATOR.validate(result := json.loads(done.stdout))
    return result


def environment(**more):
    return os.environ | SETTINGS | more
