"""Runs the real program: through pipes, or under a shell on a terminal."""

import contextlib
import fcntl
import json
import os
import select
import shlex
import signal
import sqlite3
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = str(ROOT / "build" / "trainpace")
PATIENCE = 90  # only ever reached by a failing test


def python(code):
    return [sys.executable, "-c", code]


def wrapped(command, *options):
    return [PROGRAM, "run", *map(str, options), "--", *map(str, command)]


def closed(schema):
    """Readers have to allow keys that the schema lacks. We must not write any."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if "properties" in inner else inner


SCHEMA = json.loads((ROOT / "data" / "schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(closed(SCHEMA))


def run(command, **options):
    """Any JSON that the program prints is held against its schema."""
    done = subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False, **options)
    if os.fsencode(done.stdout).startswith(b'{\n  "schema":'):
        VALIDATOR.validate(json.loads(done.stdout))
    return done


def printed(*words, **options):
    done = run([PROGRAM, *map(str, words)], **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def explain(*inputs):
    done = run([PROGRAM, "explain", *map(str, inputs), "--format", "json"])
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def estimate(*words):
    done = run([PROGRAM, "estimate", *map(str, words), "--format", "json"])
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def before_verdict(stderr):
    own, found, _ = stderr.partition(b"trainpace: ")
    assert found
    return own


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def query(recording, sql):
    """No rows while the recording is still being created."""
    try:
        with contextlib.closing(sqlite3.connect(f"file:{recording}?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()
    except sqlite3.OperationalError:
        return []


def stacks_in(recording):
    """Seconds for each sampled stack: a tuple of (file, function, line), outermost first."""
    times = query(recording, "SELECT stack, sum(seconds) FROM stack_times GROUP BY stack")
    sql = "SELECT n.id, caller, file, function, line FROM stack_nodes n JOIN frames f ON n.frame = f.id ORDER BY n.id"
    stacks = {}
    for node, caller, *frame in query(recording, sql):
        stacks[node] = (*stacks.get(caller, ()), tuple(frame))
    return {stacks[stack]: seconds for stack, seconds in times}


@contextlib.contextmanager
def started(command, **options):
    """In a session of its own, which is killed afterwards."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


class Terminal:
    """A command with a controlling terminal; by default, an interactive bash."""

    def __init__(self, command=("bash", "--norc", "--noprofile", "--noediting", "-i")):
        self.master, slave = os.openpty()
        self.resize(24, 80)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=os.environ | {"PS1": "", "HISTFILE": ""},
        )
        os.close(slave)
        self.unread = b""

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.master, text.encode())

    def enter(self, command, suffix=""):
        self.type(f"{shlex.join(command)} {suffix}\n")

    def expect(self, text):
        """Returns what came before it."""
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.master, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None
        return self.process.wait(PATIENCE)
