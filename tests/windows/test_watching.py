"""Stacks, processes and GPUs, on real Windows interpreters."""

import json
from pathlib import Path

import pytest
from harness import PATIENCE, query, stacks_in, started, wait_until
from install_pythons import WINDOWS_VERSIONS
from test_stacks import WAITING
from wine import EXE, answer, as_windows, environment, python, run, wine, wrapped

STEPS = """
    print(os.getpid(), file=open("pid", "w"), flush=True)
    def train_step(): time.sleep(0.05)
    for step in range(1, 100000):
        if os.path.exists("stop"): break
        train_step()
        print(f"step {step}/100000 loss 1.0", flush=True)
"""


def comparable(stack):
    return tuple((file.replace("\\", "/").replace("/lib/", "/Lib/"), name, line) for file, name, line in stack)


def sees_own_stacks(interpreter):
    Path("é 训.py").write_text(WAITING, encoding="utf-8")
    with started(wrapped([interpreter, "é 训.py"], "--record", "run.db")) as process:
        own = {comparable(json.loads(process.stdout.readline())) for _ in range(2)}
        wait_until(lambda: own <= set(stacks_in("run.db")))
        process.communicate(b"\n", timeout=PATIENCE)
    return answer("explain", "run.db")["facts"]


@pytest.mark.parametrize("version", WINDOWS_VERSIONS)
def test_files_functions_and_lines_are_those_that_python_gives(version):
    facts = sees_own_stacks(python(version))
    assert (f"{facts['python']}.".startswith(version.removesuffix("t") + "."), facts["system"]) == (True, "Windows")


@pytest.mark.parametrize("version", ["3.10", "3.12"])
def test_behind_a_venvs_launcher_the_base_python_is_found(version):
    assert run(wine(python(version), "-m", "venv", "--without-pip", "venv")).returncode == 0
    Path("venv/Lib/site-packages/lion-1.2.dist-info").mkdir()
    Path("é 训.py").write_text(WAITING, encoding="utf-8")
    with started(wrapped(["venv\\Scripts\\python", "é 训.py"], "--record", "run.db")) as process:
        wait_until(lambda: stacks_in("run.db") and query("run.db", "SELECT 1 FROM set_up WHERE name = 'package:lion'"))
        process.communicate(b"\n", timeout=PATIENCE)
    assert query("run.db", "SELECT program FROM processes WHERE python_version != ''") == [(python(version),)]


def test_an_orphan_is_still_the_runs(script):
    middle = script("subprocess.Popen(sys.argv[1:], stdout=open('train.log', 'w'))")
    first = script("subprocess.call(sys.argv[1:]); input()")
    with started(wrapped([*first, *middle, *script(STEPS)], "--record", "run.db")) as process:
        wait_until(lambda: query("run.db", "SELECT 1 FROM frames WHERE function = 'train_step'"))
        Path("stop").touch()
        process.communicate(b"\n", timeout=PATIENCE)
    assert "trainpace" not in {name for (name,) in query("run.db", "SELECT name FROM processes")}


def test_attach_reads_stacks_and_the_log(script):
    starter = script("subprocess.call(sys.argv[1:], stdout=open('train.log', 'w'))")
    with started(wine(*starter, *script(STEPS))) as process:
        wait_until(lambda: Path("train.log").exists() and Path("train.log").stat().st_size)
        report = answer("attach", Path("pid").read_text().strip(), "--duration", 5, "--record", "run.db")
        Path("stop").touch()
        assert process.wait(PATIENCE) == 0
    assert report["pace"]["total_steps"] == 100000
    assert query("run.db", "SELECT 1 FROM frames WHERE function = 'train_step'")


def test_a_spill_is_announced_while_the_run_goes_on(script):
    """NVML and the performance counters are stand-ins, which answer from the file that the script writes."""
    command = script(
        """
        from acted_gpu import idle_card
        def show(used, shared, watts):
            card = idle_card(used_mib=used, load=100, watts=watts, mhz=1860, reasons=0, generation=4,
                             processes=[{"pid": os.getpid()}])
            own, adapter = f"pid_{os.getpid()}_", "luid_0x00000000_0x0000C5F1_phys_0"
            counters = {
                r"\\GPU Adapter Memory(*)\\Dedicated Usage": {adapter: used << 20},
                r"\\GPU Process Memory(*)\\Dedicated Usage": {own + adapter: used << 20},
                r"\\GPU Process Memory(*)\\Shared Usage": {own + adapter: shared << 20},
            }
            json.dump({"driver": "560.94", "cuda": 12060, "gpus": [card], "counters": counters}, open("gpu.json", "w"))
        step = 0
        while not os.path.exists("stop"):
            if step == 0: show(20000, 80, 330)
            if step == 60: show(24000, 2128, 110)
            time.sleep(0.1 if step < 60 else 1)
            step += 1
            print(f"step {step}/5000 loss 1.0")
    """,
        "3.12",
    )
    Path("gpu.json").write_text("{}")
    scripts = as_windows(Path(__file__).parents[2] / "lab" / "scripts")
    Path("hook.py").write_text(
        "import os, sys; open('draft', 'w').write(sys.stdin.read()); os.replace('draft', 'finding')"
    )
    Path("idle.py").write_text("from acted_gpu import *; publish(Path('gpu.json'), idle_card())")
    settings = environment(NVML_SCENARIO="gpu.json", PYTHONPATH=scripts)
    run(wine(python("3.12"), "idle.py"), env=settings)
    hook = f'"{python()}" hook.py'
    with started(wrapped(command, "--on-finding", hook), env=settings) as process:
        line = process.stderr.readline().decode()
        wait_until(Path("finding").exists)
        Path("stop").touch()
        process.communicate(timeout=PATIENCE)
    assert "keeps 2.0 GiB of it in system RAM" in line
    assert json.loads(Path("finding").read_text())["id"] == "vram-spill"
    spill = answer("explain")["findings"][0]
    assert (spill["id"], spill["confidence"]) == ("vram-spill", "measured")
    assert python("3.12") in spill["fixes"][-1]
    assert run(wine(EXE, "top", "--once")).returncode == 0
