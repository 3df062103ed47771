import itertools
import signal
import sys
import textwrap

import pytest
from browser import CHROMIUM, Browser
from harness import Terminal

# A shell starts a background job with Ctrl-C ignored, as nohup does with hang-ups, and every child would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def history(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAINPACE_HOME", str(tmp_path / "history"))
    for name in ("PYTHONUNBUFFERED", "NO_COLOR", "TRAINPACE_ASCII"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "history"


@pytest.fixture
def script(tmp_path):
    """Turns code into a command. A file keeps the code out of the terminal's echo."""
    numbers = itertools.count()

    def write(code):
        path = tmp_path / f"script{next(numbers)}.py"
        path.write_text("import os, signal, sys, time\n" + textwrap.dedent(code))
        return [sys.executable, str(path)]

    return write


@pytest.fixture
def terminal():
    opened = Terminal()
    yield opened
    opened.hang_up()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    opened = Browser(tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()
