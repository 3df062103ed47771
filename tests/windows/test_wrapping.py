"""The command behaves as it would without trainpace.exe: through pipes, and on a console."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, Terminal, before_verdict, query, started, wait_until
from wine import EXE, answer, python, run, wine, wrapped

ECHO = "json.dump(sys.argv[1:], open('arguments.json', 'w'))"
BAR = """
    from tqdm import tqdm
    for step in tqdm(range(40), desc="学習"):
        time.sleep(0.11)
"""


def arguments_seen():
    return json.loads(Path("arguments.json").read_text())


def test_streams_and_exit_code_pass_through(script):
    command = script("""
        while block := sys.stdin.buffer.read(8192): sys.stdout.buffer.write(block)
        sys.stderr.buffer.write(b"\\xff to stderr\\n")
        sys.exit(7)
    """)
    sent = bytes(range(256)) * 4000
    done = run(wrapped(command), input=sent)
    assert (done.returncode, done.stdout, before_verdict(done.stderr)) == (7, sent, b"\xff to stderr\n")


def test_an_exit_code_keeps_all_its_bits(script):
    outer = script("print(subprocess.call(sys.argv[1:]))")
    inner = script("import ctypes; ctypes.windll.kernel32.ExitProcess(0xC0000005)")
    done = run(wine(*outer, EXE, "run", "--", *inner))
    assert int(done.stdout) == 0xC0000005
    assert b"0xC0000005" in done.stderr


def test_one_file_for_both_streams_keeps_their_order(script):
    inner = script("for n in range(500): print(n, file=(sys.stdout, sys.stderr)[n % 2])")
    outer = script("log = open('log', 'w'); subprocess.call(sys.argv[1:], stdout=log, stderr=log)")
    run(wine(*outer, EXE, "run", "--", *inner))
    assert before_verdict(Path("log").read_bytes()).split() == [str(n).encode() for n in range(500)]


def test_a_command_that_is_missing():
    done = run(wrapped(["no-such-prögram"]))
    assert (done.returncode, done.stderr.decode()) == (127, "trainpace: no-such-prögram: command not found\n")


def test_arguments_arrive_as_they_were(script):
    words = ["", "a b", 'say "hi"', "back\\", "c d\\", "*.py", "%PATH%", "a&b", "é训🙂", "--"]
    run(wrapped([*script(ECHO), *words]))
    assert arguments_seen() == words


def test_a_batch_file_takes_its_arguments_as_text(script):
    Path("train it.bat").write_text(f'@"{python()}" {script(ECHO)[1]} %*\r\n@exit /b 5\r\n')
    words = ["lr=1", "a b", "x&echo>injected"]
    assert run(wrapped(["train it", *words])).returncode == 5
    assert arguments_seen() == words
    assert not Path("injected").exists()
    refused = run(wrapped(["train it.bat", "a\nb"]))
    assert (refused.returncode, b"line break" in refused.stderr) == (125, True)


def test_a_batch_file_gets_the_quotes_that_were_typed(script):
    Path("lr=1").mkdir()
    Path("lr=1/a.bat").write_text("@echo [%~1] [%~2] [%~3]\r\n")
    prompt = script(
        r"""subprocess.call(sys.argv[1] + r' run -- lr=1\a.bat "0,1" "D:\my data\" 5', stdout=sys.stdout)"""
    )
    assert run(wine(*prompt, EXE)).stdout.strip() == b"[0,1] [D:\\my data\\] [5]"


def test_a_powershell_script_is_given_to_powershell(script, folder):
    """Wine has none, so a launcher that pip's library makes stands in for it."""
    maker = script("""
        from pip._vendor.distlib.scripts import ScriptMaker
        ScriptMaker(None, ".").make("pwsh = echo:main")
    """)
    Path("echo.py").write_text(f"import json, sys\ndef main(): {ECHO}")
    Path("train.ps1").touch()
    assert run(wine(*maker)).returncode == 0
    run(wrapped(["train.ps1", "a b"]), env=os.environ | {"PYTHONPATH": "."})
    *flags, path, argument = arguments_seen()
    assert (flags, path.endswith(f"{folder.name}\\train.ps1"), argument) == (
        ["-NoLogo", "-NoProfile", "-File"],
        True,
        "a b",
    )


def test_the_command_outlives_its_recorder(script):
    command = script("print('ready'); input(); print('still here'); sys.exit(3)")
    with started(wrapped(command, "--record", "run.db")) as process:
        process.stdout.readline()
        wait_until(lambda: query("run.db", "SELECT 1 FROM header"))
        # Its pid is in the name of its link in the history.
        recorder = wait_until(lambda: list(Path("history/runs").glob("*.link")))[0].name.split("-")[-1].split(".")[0]
        assert run(wine(python(), "-c", f"import os; os.kill({recorder}, 9)")).returncode == 0
        assert b"recorder has died" in process.stderr.readline() + process.stderr.readline()
        output, _ = process.communicate(b"\n", timeout=PATIENCE)
    assert (process.returncode, output) == (3, b"still here\r\n")


def test_what_it_leaves_running_can_still_print(script):
    late = script("""
        while not os.path.exists("go"): time.sleep(0.05)
        print("late")
    """)
    command = script("subprocess.Popen(sys.argv[1:], stdout=sys.stdout)")
    with started(wrapped([*command, *late]), stderr=subprocess.DEVNULL) as process:
        assert process.wait(PATIENCE) == 0
        Path("go").touch()
        assert process.stdout.readline() == b"late\r\n"


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_a_bar_is_read_through_a_pipe(script, version):
    done = run(wrapped(script(BAR, version)))
    assert b"40/40" in before_verdict(done.stderr)
    assert answer("explain")["pace"].items() >= {"last_step": 40, "total_steps": 40}.items()


def wait_for_the_end(terminal):
    try:
        while os.read(terminal.master, 65536):
            pass
    except OSError:
        pass
    return terminal.hang_up()


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_a_console_stays_a_console_and_its_bar_is_read(script, version):
    probe = """
    json.dump([stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)], open("ttys", "w"))
    sys.exit(4)
    """
    terminal = Terminal(wrapped(script(BAR + probe, version), "--record", "run.db"))
    assert "█".encode() in terminal.expect("Recording")
    assert wait_for_the_end(terminal) == 4
    assert json.loads(Path("ttys").read_text()) == [True, True, True]
    assert answer("explain", "run.db")["pace"].items() >= {"last_step": 40, "total_steps": 40}.items()
    assert query("run.db", "SELECT label FROM counters") == [("学習",)]


def test_keys_and_ctrl_c_reach_the_command(script):
    command = script("""
        print("asking")
        open("typed", "w", encoding="utf-8").write(input())
        try:
            print("training")
            while True: time.sleep(0.05)
        except KeyboardInterrupt:
            sys.exit(9)
    """)
    # Typed into a Linux terminal, it would be a signal to all of Wine's processes, on whichever console.
    prompt = script("""
        import ctypes, signal
        signal.signal(signal.SIGINT, lambda *_: None)
        child = subprocess.Popen(sys.argv[1:])
        while not os.path.exists("interrupt"): time.sleep(0.05)
        ctypes.windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
        sys.exit(child.wait())
    """)
    terminal = Terminal(wine(*prompt, EXE, "run", "--record", "run.db", "--", *command))
    terminal.expect("asking")
    terminal.type("yés\r")
    terminal.expect("training")
    wait_until(lambda: query("run.db", "SELECT 1 FROM header"))
    Path("interrupt").touch()
    assert wait_for_the_end(terminal) == 9
    assert Path("typed").read_text() == "yés"
    assert query("run.db", "SELECT exit_code, last_signal FROM header") == [(9, 2)]


def test_the_console_stays_for_what_is_left_running_on_it(script):
    late = script("""
        while not os.path.exists("go"): time.sleep(0.05)
        print("late")
        open("survived", "w").close()
    """)
    terminal = Terminal(wrapped([*script("subprocess.Popen(sys.argv[1:])"), *late]))
    terminal.expect("waiting")
    Path("go").touch()
    assert wait_for_the_end(terminal) == 0
    assert Path("survived").exists()
