"""The IPython extension in a real kernel, and saved notebooks as input."""

import json
import os
import sys
from pathlib import Path

import nbformat
import pytest
from harness import PATIENCE, PROGRAM, ROOT, explain, printed, run
from nbclient import NotebookClient

LOOP = """
import time
for step in {}:
    time.sleep(0.05)
    {}
"""


@pytest.fixture
def execute(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(Path(PROGRAM).parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    )

    def outputs_of(*sources):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
        NotebookClient(notebook, timeout=PATIENCE, allow_errors=True).execute()
        nbformat.write(notebook, "run.ipynb")
        return [cell.outputs for cell in notebook.cells]

    return outputs_of


def verdicts_in(outputs):
    return [
        each.data["text/html"]
        for each in outputs
        if each.get("data", {}).get("text/plain", "").startswith("trainpace: ")
    ]


def test_only_cells_that_train_show_a_verdict(execute):
    setup = """import time, torch
from tqdm.notebook import tqdm
from IPython.display import HTML, display
x = torch.ones(600, 600, requires_grad=True)"""
    backward = "(x @ x).sum().backward()"
    progress = f"""{backward}; bar.update(HTML(f"<progress value='{{step + 1}}' max='70'></progress>"))"""
    *silent, printing, widget, drawn, crashing = execute(
        "%load_ext trainpace",
        setup,
        LOOP.format("tqdm(range(40))", "pass"),
        LOOP.format("range(1, 61)", "print(f'step {step}/60 loss {1 / step}')"),
        LOOP.format("tqdm(range(80))", backward),
        "bar = display(HTML(''), display_id=True)" + LOOP.format("range(70)", progress),
        LOOP.format("range(1, 61)", "print(f'step {step} loss 1.0')") + "raise RuntimeError('CUDA out of memory <b>')",
    )
    assert [verdicts_in(outputs) for outputs in silent] == [[], [], []]
    assert "step 60 of 60" in verdicts_in(printing)[0]
    assert "".join(each.get("text", "") for each in printing).count("loss") == 60
    assert " of 80" in verdicts_in(widget)[0]
    assert "step 70 of 70" in verdicts_in(drawn)[0]
    assert "out-of-memory" in verdicts_in(crashing)[0]
    assert "&amp;lt;b&amp;gt;" in verdicts_in(crashing)[0]
    assert len(json.loads(printed("runs", "--format", "json"))["runs"]) == 4


def test_run_in_a_cell_and_the_saved_notebook(execute):
    Path("train.py").write_text("from tqdm import tqdm" + LOOP.format("tqdm(range(60))", "pass"))
    [outputs] = execute("!trainpace run -- python train.py")
    text = "".join(each.text for each in outputs)
    assert "step 60 of 60" in text.partition("trainpace: ")[2]
    assert explain("run.ipynb")["pace"].items() >= {"last_step": 60, "total_steps": 60}.items()


def test_the_trainers_html_bar_is_read():
    page = """<div><progress value='120' max='500' style='width:300px;'></progress>
      [120/500 01:02 < 03:16, 1.93 it/s, Epoch 0.72/3]</div>"""
    shown = nbformat.v4.new_output("display_data", {"text/html": page, "text/plain": "<HTML object>"})
    bar = nbformat.v4.new_output("stream", text="100%|##| 900/900 [00:09<00:00, 99.0it/s]")
    earlier = nbformat.v4.new_code_cell("download()", execution_count=1, outputs=[bar])
    cell = nbformat.v4.new_code_cell("trainer.train()", execution_count=1, outputs=[shown])
    nbformat.write(nbformat.v4.new_notebook(cells=[earlier, cell]), "saved.ipynb")
    pace = explain("saved.ipynb")["pace"]
    assert (pace["last_step"], pace["total_steps"], pace["reported_seconds_per_step"]) == (
        120,
        500,
        pytest.approx(1 / 1.93, 0.01),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"nbformat": 4, "cells": [{"cell_type": "code"}]}', b"no saved output"), ('{"cells": [', b"not a whole")],
)
def test_a_notebook_with_nothing_to_read(text, cause):
    Path("bad.ipynb").write_text(text)
    done = run([PROGRAM, "explain", "bad.ipynb"])
    assert (done.returncode, cause in done.stderr) == (2, True)
