import json
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import PROGRAM, explain, query, run, started, state_of, wait_until

RECORDING = Path("seen.trainpace")
STEPS = """
    Path("ready").write_text(str(os.getpid()))
    for step in range(1, 10**6):
        time.sleep(0.02)
        report(step)
"""


def training(script, setup):
    return script("    from pathlib import Path\n" + "".join(f"    {line}\n" for line in setup.splitlines()) + STEPS)


def ready_pid():
    return int(wait_until(lambda: Path("ready").exists() and Path("ready").read_text()))


def attach_until(pid, condition):
    """Ends it with Ctrl-C."""
    with started(
        [PROGRAM, "attach", str(pid), "--duration", "600", "--record", RECORDING, "--format", "json"]
    ) as watcher:
        wait_until(condition)
        watcher.send_signal(signal.SIGINT)
        out, err = watcher.communicate()
    assert watcher.returncode == 0, err
    return json.loads(out)


def has_steps():
    return len(query(RECORDING, "SELECT DISTINCT time FROM points")) >= 4


def has_watched(seconds):
    return lambda: query(RECORDING, f"SELECT 1 FROM header WHERE recorded_until > {seconds}")


PRINTS = "def report(step): print(f'step {step}/1000000 loss 0.5', flush=True)"
SOURCES = {
    "redirected": (PRINTS, "> out.log"),
    "tee": (PRINTS, "| tee out.log > /dev/null"),
    "buffered": ("def report(step): print(f'step {step}/1000000 loss 0.5', ' ' * 200)", "> out.log"),
    "logger": (
        "import logging\nlogging.basicConfig(filename='train.log')\n"
        "def report(step): logging.warning(f'step {step} loss 0.5')",
        "> /dev/null",
    ),
    "tensorboard": (
        "from torch.utils.tensorboard import SummaryWriter\nwriter = SummaryWriter('runs/a/b')\n"
        "def report(step): writer.add_scalar('lr', 0.1, step); "
        "writer.add_scalar('train/loss', 0.5, step); writer.flush()",
        "> /dev/null",
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_steps_come_from_the_files_that_it_writes(script, source):
    setup, redirection = SOURCES[source]
    with started(["sh", "-c", f"{shlex.join(training(script, setup))} {redirection}"]):
        if source == "tee":  # It may open its file after the training is ready.
            wait_until(Path("out.log").exists)
        report = attach_until(ready_pid(), has_steps)
    assert (report["pace"]["steps_from"], report["loss"]["last"]) == ("console", 0.5)
    assert report["pace"]["seconds_per_step"] > 0.01
    assert report["basis"]["stack_samples"] > 0
    assert explain(RECORDING)["pace"] == report["pace"]


def test_it_is_never_signalled_or_stopped_and_its_pipe_keeps_its_bytes(script):
    command = script("""
        heard = []
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, lambda number, _: heard.append(number))
        print("one", flush=True)
        print("two", flush=True)
        open("ready", "w").write(str(os.getpid()))
        input()
        print(heard)
    """)
    with started(command) as process:
        attach_until(ready_pid(), has_watched(1))
        assert process.communicate(b"\n")[0] == b"one\ntwo\n[]\n"


def test_it_stops_watching_when_the_process_ends(script):
    with (
        started(script("input()")) as process,
        started([PROGRAM, "attach", str(process.pid), "--record", RECORDING]) as watcher,
    ):
        wait_until(has_watched(0))
        process.stdin.write(b"\n")
        process.stdin.flush()
        out, _ = watcher.communicate()
    assert watcher.returncode == 0
    assert b"ended while it was being watched" in out


HANGS = """
    import threading
    def fetch_shard():
        threading.Event().wait()
    for step in range(1, 200):
        print(f"2025-03-01 10:{step // 60:02}:{step % 60:02} step {step}/900 loss 0.5", flush=True)
    open("ready", "w").write(str(os.getpid()))
    fetch_shard()
"""


def test_a_run_that_is_already_hung_is_dated_from_its_log(script):
    with Path("out.log").open("w") as log, started(script(HANGS), stdout=log):
        pid = ready_pid()
        then = Path("out.log").stat().st_mtime - 7200
        os.utime("out.log", (then, then))
        finding = attach_until(pid, has_watched(4))["findings"][0]
    assert (finding["id"], finding["confidence"], finding["location"]["function"]) == (
        "stall",
        "measured",
        "fetch_shard",
    )
    assert "after step 199" in finding["summary"]
    assert "2 h" in finding["summary"]


def test_an_earlier_slowdown_is_dated_from_the_log(script):
    setup = """import datetime
def line(step, seconds):
    print(datetime.datetime.fromtimestamp(seconds).isoformat(" ", "milliseconds"), f"step {step} loss 0.5", flush=True)
now = time.time()
for step in range(0, 1_080_000, 10):
    line(step, now - 3600 * 3 - (540_000 - step) * 0.005 if step < 540_000 else now - (1_080_000 - step) * 0.02)
def report(step): line(1_080_000 + step, time.time())"""
    with Path("out.log").open("w") as log, started(training(script, setup), stdout=log):
        report = attach_until(ready_pid(), has_steps)
    finding = next(each for each in report["findings"] if each["id"] == "sudden-slowdown")
    assert "4.0× slower" in finding["summary"]
    assert any(f"about {when}" in finding["summary"] for when in ("2 h 5", "3 h"))


def test_without_a_log_an_earlier_slowdown_is_not_ruled_out(script):
    with started(training(script, "def report(step): pass")):
        report = attach_until(ready_pid(), has_watched(1))
    needs = {rule["id"]: rule["needs"] for rule in report["not_checked"]}
    assert "before it was attached to" in needs["sudden-slowdown"]


def test_a_stopped_process_stays_stopped_and_is_called_so(script):
    with started(training(script, PRINTS), stdout=None) as process:
        os.kill(ready_pid(), signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T")
        report = attach_until(process.pid, has_watched(2))
        assert state_of(process.pid) == "T"
    assert f"kill -CONT {process.pid}" in report["verdict"]["summary"]


def test_refused_memory_leaves_the_counters_and_gives_the_command(script):
    # Root is refused as any user is, once it has lost its right to trace.
    drop = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    with started(training(script, "import ctypes\nctypes.CDLL(None).prctl(4, 0)\ndef report(step): pass")):
        pid = ready_pid()
        done = run([*drop, PROGRAM, "attach", str(pid), "--duration", "1.5", "--format", "json"])
    report = json.loads(done.stdout)
    assert any("does not allow reading its memory" in note for note in report["notes"])
    assert ("SYS_PTRACE" if drop else f"sudo {PROGRAM} attach {pid}") in report["next"][0]
    assert report["facts"]["host_memory_total_mib"] > 0


@pytest.mark.parametrize(
    "words",
    [["4999999"], ["0"], ["python"], [str(os.getpid()), "--duration", "0"], [str(os.getpid()), "--duration", "nan"]],
)
def test_bad_usage_is_named(words):
    done = run([PROGRAM, "attach", *words])
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith(b"trainpace: ")


TORCH = """
    import torch
    loader = iter(torch.utils.data.DataLoader(range(9), num_workers=1))
    open(sys.argv[1], "w").write(str(os.getpid()))
    time.sleep(600)
"""


def test_without_a_pid_it_finds_the_one_job_or_lists_them(script):
    """In a namespace of its own, where it can see nobody else's processes."""
    alone = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if not shutil.which("unshare") or run([*alone, "true"]).returncode != 0:
        pytest.skip("this system allows no namespaces")
    job, attach = shlex.join(script(TORCH)), f"{shlex.quote(PROGRAM)} attach --duration 0.1"
    steps = f"""
        {attach} 2> none; echo $?
        {job} first & until [ -s first ]; do sleep 0.05; done
        {attach} 2> one > /dev/null; echo $?
        {job} second & until [ -s second ]; do sleep 0.05; done
        {attach} 2> two; echo $?
    """
    assert run([*alone, "sh", "-c", steps]).stdout.split() == [b"2", b"0", b"2"]
    first, second = Path("first").read_text(), Path("second").read_text()
    assert "found no process" in Path("none").read_text()
    assert f"watching process {first} " in Path("one").read_text()
    assert [line.split()[0] for line in Path("two").read_text().splitlines()] == ["PID", first, second, "trainpace:"]


def test_a_terminal_shows_the_progress(terminal):
    with started([sys.executable, "-c", "input()"]) as process:
        terminal.enter([PROGRAM, "attach", str(process.pid)])
        terminal.expect("Ctrl-C gives the verdict now")
        terminal.type("\x03")
        terminal.expect("Recording: ")
