import itertools
import shutil
import signal
import subprocess
import textwrap

import pytest
from wine import BUILD, PREFIX, SETTINGS, as_windows, environment, python

signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def wine_server():
    """It stays up for all the tests, and its own processes hold none of their pipes."""
    quiet = {
        "env": environment(),
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    PREFIX.mkdir(exist_ok=True)
    subprocess.run(["wineserver", "--persistent"], check=False, **quiet)
    subprocess.run(["wine", "wineboot"], check=True, **quiet)
    subprocess.run(["wine", "winecfg", "-v", "win10"], check=True, **quiet)
    for name in ("nvml.dll", "pdh.dll"):
        shutil.copy(BUILD / "stand-ins" / name, PREFIX / "drive_c" / "windows" / "system32")
    yield
    subprocess.run(["wineserver", "--kill"], check=False, **quiet)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test works in a folder with a blank and letters that no code page has together."""
    place = tmp_path / "my é训"
    place.mkdir()
    monkeypatch.chdir(place)
    for name, value in (SETTINGS | {"TRAINPACE_HOME": as_windows(place / "history")}).items():
        monkeypatch.setenv(name, value)
    for name in ("PYTHONUNBUFFERED", "PYTHONPATH", "VIRTUAL_ENV"):
        monkeypatch.delenv(name, raising=False)
    return place


@pytest.fixture
def script(folder):
    numbers = itertools.count()

    def write(code, version="3.10"):
        path = folder / f"script{next(numbers)}.py"
        path.write_text("import json, os, subprocess, sys, time\n" + textwrap.dedent(code), encoding="utf-8")
        return [python(version), path.name]

    return write
