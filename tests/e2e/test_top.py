"""`trainpace top`, in tmux."""

import contextlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from acted_training import acted_training
from harness import PROGRAM, printed, run, wait_until, wrapped


class Pane:
    """A shell in a tmux server of its own."""

    def __init__(self, socket):
        self.start = ["tmux", "-u", "-S", socket, "-f", "/dev/null"]
        self.tmux("new-session", "-d", "-x", "80", "-y", "30", "env PS1='$ ' LC_ALL=C.UTF-8 bash --norc --noprofile")

    def tmux(self, *words):
        done = run([*self.start, *words])
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def enter(self, *words):
        self.tmux("send-keys", shlex.join(words) + "; echo status $?", "Enter")

    def wait_for(self, pattern):
        """Returns the screen."""
        return wait_until(lambda: re.search(pattern, self.tmux("capture-pane", "-p"), re.MULTILINE)).string

    def is_taken_over(self):
        return self.tmux("display", "-p", "#{alternate_on}") == "1\n"


@pytest.fixture
def pane(history):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as folder:
        opened = Pane(f"{folder}/socket")
        yield opened
        opened.tmux("kill-server")


@contextlib.contextmanager
def training(script):
    with acted_training(script) as process:
        wait_until(lambda: b"Pace" in run([PROGRAM, "top"]).stdout)
        yield process


def test_it_follows_a_run_to_its_verdict(pane, script):
    with training(script) as process:
        pane.enter(PROGRAM, "top")
        screen = pane.wait_for(r"(?s)Pace .* left.*GPU .* 97% load · 330 W · 8.8 GiB of 24.0 GiB.*RAM .*other .*Ctrl-C")
        assert pane.is_taken_over()
        step = re.search(r"step ([\d,]+) of 100,000", screen)[1]
        pane.wait_for(rf"step (?!{step} )[\d,]+ of 100,000")

        pane.tmux("resize-window", "-x", "110", "-y", "40")
        pane.wait_for(r"\A(?=.{110}$).*running for(.*\n){39}Ctrl-C leaves")

        Path("diverge").touch()
        pane.wait_for(r"^\d\. .* divergence · ")
        process.communicate(b"\n")
    pane.wait_for("^status 0")
    assert re.search(r"Seen .* in a run of", pane.tmux("capture-pane", "-p", "-S", "-"))
    assert not pane.is_taken_over()


def test_ctrl_c_gives_the_screen_back_and_leaves_the_training_alone(pane, script):
    with training(script) as process:
        # A later run has ended, and is not the one to show.
        run(wrapped(["true"]))
        pane.enter(PROGRAM, "top")
        pane.wait_for("running for")
        pane.tmux("send-keys", "C-c")
        assert "running for" not in pane.wait_for("^status 0")
        assert not pane.is_taken_over()
        assert process.poll() is None
        process.communicate(b"\n")
    assert process.returncode == 0


def test_a_pipe_gets_one_plain_screen():
    run(wrapped(["true"], "--record", "run.trainpace"))
    screen = printed("top", "run.trainpace")
    assert re.match(r"true +ended after", screen)
    assert "\x1b" not in screen


@pytest.mark.parametrize(
    ("words", "message"), [([], "no run has been recorded"), ([__file__], "neither a recording nor a run's id")]
)
def test_with_nothing_to_show_it_says_why(words, message):
    done = run([PROGRAM, "top", *words])
    assert done.returncode == 2
    assert message in done.stderr.decode()
