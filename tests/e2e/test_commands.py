"""The commands, their flags, their errors and their JSON."""

import json
import os
import re
import stat
from pathlib import Path

import pytest
from harness import PATIENCE, PROGRAM, explain, python, query, run, started, state_of, wait_until, wrapped

SHORT = python("for step in range(1, 6): print(f'step {step}/5 loss {1 / step}')")


def test_explain_gives_the_verdict_that_run_gave():
    done = run(wrapped(SHORT, "--record", "a run.db", "-o", "report.json"))
    report = json.loads(Path("report.json").read_text())
    assert report == explain("a run.db") == explain()
    assert done.stderr.startswith(run([PROGRAM, "explain"]).stdout)
    assert (report["schema"], report["verdict"]["status"], report["pace"]["last_step"]) == (1, "unknown", 5)
    assert all(isinstance(report[key], list) for key in ("findings", "notes", "ruled_out", "not_checked"))
    assert "null" not in Path("report.json").read_text()
    assert stat.S_IMODE(Path("a run.db").stat().st_mode) == 0o600


def test_explain_works_in_mid_run():
    with started(wrapped(python("print('step 1'); print('step 2'); input()"))) as process:
        wait_until(lambda: b"step 2" in run([PROGRAM, "explain"]).stdout)
        assert "ending" not in explain()
        process.communicate(b"\n", timeout=PATIENCE)


def test_json_goes_to_stderr_alone_and_format_beats_the_extension():
    assert json.loads(run(wrapped(["true"], "--format", "json")).stderr)["ending"]["exit_code"] == 0
    run(wrapped(["true"], "--format=text", "-o", "report.json"))
    assert Path("report.json").read_text().startswith("trainpace: ")


def test_the_separator_is_optional():
    assert run([PROGRAM, "run", "-o", "report.txt", "echo", "-o", "--help"]).stdout == b"-o --help\n"


def test_a_folder_gets_a_file_for_each_run():
    for _ in range(2):
        run(wrapped(SHORT, "--record", "runs/"))
    assert len(explain("runs")["runs"]) == 2


def test_a_recording_can_come_from_stdin():
    run(wrapped(SHORT, "--record", "run.db"))
    piped = run([PROGRAM, "explain", "-", "--format", "json"], input=Path("run.db").read_bytes())
    assert json.loads(piped.stdout) == explain("run.db")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["run"], 125, "needs a command"),
        (["run", "--bogus", "--", "touch", "ran"], 125, "--bogus"),
        (["run", "-o", "no/report.json", "--", "touch", "ran"], 125, "no folder no"),
        (["run", "--format", "yaml", "--", "touch", "ran"], 125, "yaml"),
        (["run", "--record", "notes.txt", "--", "touch", "ran"], 125, "not a recording"),
        (["explain"], 2, "no run has been recorded"),
        (["explain", "missing"], 2, "No such file"),
        (["explain", "weights.bin"], 2, "weights.bin is not text"),
        (["explain", "notes.txt", "-o", "notes.txt"], 2, "is an input"),
        (["explain", "empty"], 2, "is empty"),
        (["explain", "bare"], 2, "holds no recordings"),
        (["rules", "bogus"], 2, "no rule"),
        (["bogus"], 2, "bogus"),
    ],
)
def test_bad_usage_names_its_cause_and_does_nothing(arguments, status, message):
    Path("notes.txt").write_text("mine")
    Path("empty").touch()
    Path("bare").mkdir()
    Path("weights.bin").write_bytes(bytes(range(256)) * 9)
    done = run([PROGRAM, *arguments])
    assert (done.returncode, done.stdout) == (status, b"")
    assert message in done.stderr.decode()
    assert Path("notes.txt").read_text() == "mine"
    assert not Path("ran").exists()


def test_no_secret_is_stored(script, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "sesame-in-environment")
    monkeypatch.setenv("UNLISTED", "sesame-unlisted")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    command = script("""
        print("sesame-on-console")
        print(sys.argv[2], "step 1 loss 1")
        input() or "sesame-in-source"  # sesame-in-comment
        raise ValueError("bad key " + os.environ["WANDB_API_KEY"] + " " + sys.argv[2])
    """)
    shell = ["sh", "-c", '"$@" --api-key=sesame-in-script; exit', "-", *command, "--hf_token", "sesame-in-flag"]
    with started(wrapped(shell, "--record", "run.db")) as process:
        wait_until(lambda: Path("run.db").exists() and b"input() or" in Path("run.db").read_bytes())
        process.communicate(b"\n", timeout=PATIENCE)
    stored = Path("run.db").read_bytes()
    assert b"sesame" not in stored
    assert all(kept in stored for kept in (b"OMP_NUM_THREADS", b"--hf_token", b"ValueError: bad key"))


def test_a_death_by_gpu_memory_is_named():
    done = run(wrapped(python("raise RuntimeError('CUDA out of memory. Tried to allocate 20.00 MiB')")))
    assert done.returncode == 1
    assert [finding["id"] for finding in explain()["findings"]] == ["out-of-memory"]


def test_a_stall_is_announced_while_it_lasts(script):
    command = script("""
        def fetch_licence():
            input()
        for step in range(1, 21):
            print(f"step {step} loss 1.0")
            time.sleep(0.06)
        fetch_licence()
        print("step 21 loss 1.0")
    """)
    with started(wrapped(command)) as process:
        line = process.stderr.readline().decode()
        process.communicate(b"\n", timeout=PATIENCE)
    assert re.fullmatch(r"trainpace: .* after step 20, in fetch_licence \(script0.py:4\).*\(stall\).*\n", line)
    assert explain()["findings"][0]["id"] == "stall"


def test_on_finding_gets_the_finding_as_json_and_none_of_it_as_a_command(script):
    command = script("raise RuntimeError('CUDA out of memory. $(touch injected) `touch injected`')")
    assert run(wrapped(command, "--on-finding", "cat > draft && mv draft finding.json")).returncode == 1
    wait_until(Path("finding.json").exists)
    finding = json.loads(Path("finding.json").read_text())
    assert (finding["id"], "touch injected" in str(finding["evidence"])) == ("out-of-memory", True)
    assert not Path("injected").exists()


def test_the_browser_is_no_part_of_the_job_and_holds_no_stream_open(script, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text("#!/bin/sh\nmkfifo gate && echo $$ > draft && mv draft pid && read line < gate")
    browser.chmod(0o755)
    command = script("import os\nwhile not os.path.exists('pid'): time.sleep(0.05)\ntime.sleep(0.5)")
    try:
        done = run(wrapped(command, "--open", "--record", "job.trainpace"), env=os.environ | {"BROWSER": str(browser)})
        assert done.returncode == 0
        assert state_of(int(Path("pid").read_text())) == "S"
    finally:
        Path("gate").write_text("\n")
    commands = [line for (line,) in query("job.trainpace", "SELECT command FROM processes")]
    assert commands
    assert not any(str(browser) in line for line in commands)


def test_the_page_of_a_command_that_cannot_start_says_so_and_stops_reloading(history):
    assert run(wrapped(["no-such-command"], "--open"), env=os.environ | {"BROWSER": "true"}).returncode == 127
    (page,) = history.rglob("*.html")
    assert "could not be started" in page.read_text()
    assert 'http-equiv="refresh"' not in page.read_text()


def test_quiet_keeps_a_stall_off_the_terminal_but_not_from_on_finding(script):
    command = script("""
        for step in range(1, 21):
            print(f"step {step} loss 1.0")
            time.sleep(0.06)
        input()
        print("going on", file=sys.stderr)
    """)
    with started(wrapped(command, "--quiet", "--on-finding", "cat > draft && mv draft finding.json")) as process:
        wait_until(Path("finding.json").exists)
        _, errors = process.communicate(b"\n", timeout=PATIENCE)
    assert json.loads(Path("finding.json").read_text())["id"] == "stall"
    assert errors.startswith(b"going on\ntrainpace: ")
