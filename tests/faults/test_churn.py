from harness import explain, python, query, run, wrapped

# Processes and threads come and go under the sampler, some in the midst of an exec.
TRAINING = """
import os, random, sys, threading, time

def descend(depth):
    return descend(depth - 1) if depth else time.sleep(random.random() * 0.03)

for step in range(1, 301):
    threads = [threading.Thread(target=descend, args=[random.randrange(200)]) for _ in range(3)]
    children = []
    for kind in range(3):
        if (pid := os.fork()) == 0:
            descend(20)
            if kind == 0:
                os.execv(sys.executable, [sys.executable, "-Sc", "pass"])
            if kind == 1 and os.fork() == 0:
                descend(5)
            os._exit(0)
        children.append(pid)
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    [os.waitpid(pid, 0) for pid in children]
    print(f"step {step} loss 1.0")
"""


def test_processes_that_fork_exec_and_exit_in_mid_sample():
    done = run(wrapped(python(TRAINING), "--record", "run.trainpace"))
    assert done.returncode == 0
    assert b"warning" not in done.stderr
    assert explain("run.trainpace")["pace"]["last_step"] == 300
    functions = {name for (name,) in query("run.trainpace", "SELECT function FROM frames")}
    assert "descend" in functions
    assert all(name.strip("<>").replace(" ", "_").isidentifier() for name in functions)
    assert len(query("run.trainpace", "SELECT id FROM processes")) < 100
