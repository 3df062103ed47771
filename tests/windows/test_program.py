"""The unit tests, the commands that watch nothing, and the packages."""

import re
import subprocess
import zipfile
from pathlib import Path

from harness import PROGRAM, ROOT
from wine import BUILD, EXE, answer, as_windows, python, run, wine, wrapped


def write_log(name, seconds):
    lines = (
        f"2026-01-01 10:{n * seconds // 60:02}:{n * seconds % 60:02} step {n}/900 loss {9 / n}" for n in range(1, 99)
    )
    Path(name).write_text("\n".join(lines), encoding="utf-16", newline="\r\n")


def test_the_unit_tests_pass():
    done = run(wine(BUILD / "tests" / "unit_tests.exe", "--gtest_brief=1"), timeout=900)
    assert done.returncode == 0, done.stdout.decode()


def test_it_needs_only_the_dlls_of_windows():
    listing = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", BUILD / "trainpace.exe"], text=True)
    needed = {name.lower() for name in re.findall(r"DLL Name: (\w+)", listing)}
    assert "kernel32" in needed
    assert needed <= {"advapi32", "kernel32", "msvcrt", "ntdll", "psapi", "shell32", "user32", "ws2_32"}


def test_explain_and_compare_read_files_of_any_name():
    write_log("rápido 快.log", 1)
    Path("遅い").mkdir()
    write_log("遅い/train.log", 3)
    assert answer("explain", "rápido 快.log")["pace"]["seconds_per_step"] == 1
    assert answer("explain", "-", input=Path("rápido 快.log").read_bytes())["pace"]["last_step"] == 98
    assert answer("compare", "rápido 快.log", "遅い\\")["step_time_ratio"]["typical"] == 3
    assert run(wine(EXE, "explain", "遅い", "-o", "報告.html")).returncode == 0
    assert "<svg" in Path("報告.html").read_text()
    assert "無い.log" in run(wine(EXE, "explain", "無い.log")).stderr.decode()


def test_estimate_rules_and_help():
    assert answer("estimate", "--model", "sdxl", "--gpu", "3060")["seconds_per_step"]["typical"] > 0
    assert b"shared memory" in run(wine(EXE, "rules", "vram-spill")).stdout
    assert b"Usage" in run(wine(EXE, "--help")).stdout


def test_check_finds_the_venv_of_this_folder():
    run(wine(python("3.12"), "-m", "venv", "--without-pip", "venv"))
    Path("venv/Lib/site-packages/torch-2.4.0.dist-info").mkdir()
    Path("venv/Lib/site-packages/torch").mkdir()
    Path("venv/Lib/site-packages/torch/version.py").write_text("__version__ = '2.4.0+cpu'\ncuda = None")
    facts = answer("check")["facts"]
    assert (facts["system"], facts["torch"]) == ("Windows", "2.4.0+cpu")


def test_the_history_is_kept_and_linux_reads_it(script):
    run(wrapped(script("for n in range(1, 30): print(f'step {n}/29'); time.sleep(0.05)"), "--record", "kept\\"))
    assert len(answer("runs")["runs"]) == 1
    assert b"step 29 of 29" in subprocess.check_output([PROGRAM, "explain", "kept"])


def test_pip_installs_the_wheel_and_the_zip_holds_the_program():
    [wheel] = BUILD.glob("dist/*-py3-none-win_amd64.whl")
    done = run(wine(python(), "-m", "pip", "install", "--no-index", "--prefix", "installed", as_windows(wheel)))
    assert done.returncode == 0, done.stderr
    assert run(wine("installed/Scripts/trainpace.exe", "--version")).stdout.startswith(b"trainpace ")
    with zipfile.ZipFile(next(BUILD.glob("dist/*.zip"))) as archive:
        assert archive.read("trainpace.exe") == (BUILD / "trainpace.exe").read_bytes()
        assert archive.read("licenses/LICENSE") == (ROOT / "LICENSE").read_bytes()
