"""Launchers, and starts from Explorer. A program that is alone on its console takes itself to be clicked."""

import shutil
from pathlib import Path

import pytest
from harness import PATIENCE, Terminal, started, wait_until
from launcher import write_launcher
from test_launchers import read_until
from wine import BUILD, EXE, answer, as_windows, python, wine, wrapped


@pytest.fixture(autouse=True)
def no_browser(monkeypatch):
    monkeypatch.setenv("BROWSER", "no-such-browser")


def test_each_job_of_a_launcher_gets_its_recording_and_its_verdict():
    Path("gui.bat").write_text(f'@"{python()}" {write_launcher()}\r\n')
    for job in (1, 2, 3):
        Path(f"go {job}").touch()
    with started(wrapped(["gui.bat"], "--record", "jobs\\")) as process:
        verdicts = [read_until(process.stderr, "Recording: ") for _ in range(3)]
        Path("quit").touch()
        assert process.wait(PATIENCE) == 0
    assert "This is job 2." in verdicts[1]
    steps = [answer("explain", as_windows(file))["pace"]["last_step"] for file in sorted(Path("jobs").iterdir())]
    assert steps == [60, 40, 60]


def test_a_double_click_watches_for_trainings(script):
    shutil.copy(BUILD / "stand-ins" / "pdh.dll", "torch_python.dll")
    training = script("""
        import ctypes
        ctypes.WinDLL(os.path.abspath("torch_python.dll"))
        for step in range(1, 100000):
            if os.path.exists("stop"): break
            time.sleep(0.05)
            print(f"step {step} loss 1.0", flush=True)
    """)
    starter = script("subprocess.call(sys.argv[1:], stdout=open('train.log', 'w'))")
    terminal = Terminal(wine(EXE))
    terminal.expect("waiting")
    wait_until(lambda: list(Path().glob("history/pages/*.html")))
    with started(wine(*starter, *training)):
        terminal.expect("script0.py")
        Path("stop").touch()
        terminal.expect("Recording")
    terminal.hang_up()
    assert answer("explain")["pace"]["last_step"] > 1


@pytest.mark.parametrize("name", ["train.log", "train.bat"])
def test_a_dropped_file_is_explained_or_run_and_the_window_stays(name):
    Path("train.log").write_text("".join(f"step {n}/4321 loss 1.0\n" for n in range(1, 30)))
    Path("train.bat").write_text("@type train.log\r\n")
    terminal = Terminal(wine(EXE, as_windows(name)))
    assert b"4,321" in terminal.expect("Press")
    assert terminal.process.poll() is None
    # Wine takes keys only once a read has begun.
    wait_until(lambda: terminal.type("\r") or terminal.process.poll() is not None)
    assert terminal.process.returncode == 0
    terminal.hang_up()
