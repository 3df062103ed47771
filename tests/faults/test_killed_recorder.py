import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PATIENCE, PROGRAM, python, run, started, wrapped

KILLS = 200
# The recorder is the command's parent.
TRAINING = """
import os, select, sys
print(os.getppid())
step = 0
while not select.select([0], [], [], 0.01)[0]:
    step += 1
    print(f"step {step} loss 1.0", file=sys.stderr)
print("done")
sys.exit(7)
"""


def kill_after(number, seconds):
    """What went wrong, if anything."""
    recording = Path(f"{number}.trainpace")
    with started(wrapped(python(TRAINING), "--record", recording)) as process:
        recorder = int(process.stdout.readline())
        time.sleep(seconds)
        os.kill(recorder, signal.SIGKILL)
        said = process.communicate(b"\n", timeout=PATIENCE)[0]
    if (process.returncode, said) != (7, b"done\n"):
        return f"after {seconds:.3f} s, the training ended with {process.returncode} and {said!r}"
    opened = run([PROGRAM, "explain", recording, "--format", "json"])
    if opened.returncode != 0 and recording.exists():
        return f"after {seconds:.3f} s: {opened.stderr!r}"
    return None


def test_the_training_finishes_and_the_recording_opens():
    # Most of them early, when the file is being made and saves come closest together.
    choose = random.Random(1)
    moments = [4 * choose.random() ** 3 for _ in range(KILLS)]
    with ThreadPoolExecutor(6) as pool:
        assert [fault for fault in pool.map(kill_after, range(KILLS), moments) if fault] == []
    assert len(list(Path().glob("*.trainpace"))) > KILLS / 2
