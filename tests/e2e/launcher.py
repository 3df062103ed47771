"""A launcher that runs three jobs in turn, as a GUI does, and kills the second. It runs on Linux and on Windows."""

from pathlib import Path

# Each job waits for the file "go N", and the launcher itself for "quit".
LAUNCHER = """
import os, subprocess, sys, time
def wait_for(name):
    while not os.path.exists(name): time.sleep(0.05)
for job in (1, 2, 3):
    wait_for(f"go {job}")
    training = subprocess.Popen([sys.executable, "train.py", f"--train_batch_size={job}"], stdout=sys.stdout)
    if job == 2:
        wait_for("halfway")
        training.kill()
    training.wait()
wait_for("quit")
"""
TRAINING = """
import sys, time
is_killed = sys.argv[1].endswith("2")
time.sleep(2)  # as imports do
for step in range(1, 61):
    time.sleep(0.05)
    print(f"step {step}/60 loss {1 / step}", flush=True)
    if is_killed and step == 40:
        open("halfway", "w").close()
        time.sleep(1000)
"""


def write_launcher():
    Path("kohya_gui.py").write_text(LAUNCHER)
    Path("train.py").write_text(TRAINING)
    return "kohya_gui.py"
