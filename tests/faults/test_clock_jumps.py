"""libfaketime moves the clocks of one process tree, and leaves the machine's alone."""

import os
from pathlib import Path

import pytest
from harness import explain, python, run, wrapped

# It moves the clock half way through, and prints its time as tqdm does.
TRAINING = """
import os, select, sys, time
start = time.time()
for step in range(1, 121):
    select.select([], [], [], 0.05)
    if step == 60:
        with open("next-offset", "w") as file:
            file.write(os.environ["JUMP"])
        os.replace("next-offset", "offset")
    elapsed = max(0, int(time.time() - start))
    clock = f"{elapsed // 3600}:{elapsed // 60 % 60:02}:{elapsed % 60:02}"
    sys.stderr.write(f"\\r 50%|#    | {step}/120 [{clock}<00:01, {elapsed / step:.2f}s/it, loss=1]")
"""


@pytest.mark.parametrize(
    ("jump", "keeps_monotonic"), [("+8h", "1"), ("-1h", "1"), ("+8h", "0")], ids=["sleep", "set back", "frozen machine"]
)
def test_a_jump_is_no_stall_and_no_part_of_the_pace(jump, keeps_monotonic):
    Path("offset").write_text("+0")
    clock = {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(Path("offset").resolve()),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": keeps_monotonic,
        "JUMP": jump,
    }
    done = run(wrapped(python(TRAINING), "--record", "run.trainpace"), env=os.environ | clock)
    assert done.returncode == 0
    assert b"warning" not in done.stderr
    report = explain("run.trainpace")
    assert report["pace"]["last_step"] == 120
    # With the jump in it, a step would take minutes.
    assert 0.04 < report["pace"]["seconds_per_step"] < 2
    assert not {"stall", "sudden-slowdown", "gradual-slowdown"} & {finding["id"] for finding in report["findings"]}
