"""Real ranks over gloo, from each launcher."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from harness import PATIENCE, explain, printed, query, run, started, wait_until, wrapped
from ranks import SCRIPT, finding, free_port, on_node, on_one_node

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def recorded(command, name="run.trainpace"):
    done = run(wrapped(command, "--record", name))
    assert done.returncode == 0, done.stderr
    return explain(name)


def has_steps(recording, count):
    return any(value and value >= count for (value,) in query(recording, "SELECT max(advanced) FROM points"))


def test_an_elastic_restart_is_one_run(monkeypatch):
    # Otherwise gloo finds the addresses of the ranks that have died.
    monkeypatch.setenv("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1")
    report = recorded(on_one_node("--fault", "crash", "--checkpoint", "step.txt", "--seconds", "12", restarts=1))
    assert (report["restarts"], [rank["rank"] for rank in report["ranks"]]) == (1, [0, 1])
    assert "stall" in report["ruled_out"]
    assert report["pace"]["last_step"] > 60
    assert "remaining_seconds" in report["pace"]
    assert report["ending"]["kind"] == "finished"


def test_spawned_ranks_are_found_without_variables(tmp_path):
    report = recorded(
        [sys.executable, SCRIPT, "--spawn", tmp_path / "meeting", "--fault", "extra-work", "--seconds", "12"]
    )
    late = finding(report, "straggler")
    assert (late["ranks"], late["location"]["function"]) == ([1], "audit_weights")


def test_accelerate_starts_ranks():
    launch = ["accelerate", "launch", "--multi_gpu", "--num_processes=2", f"--main_process_port={free_port()}"]
    report = recorded([*launch, SCRIPT, "--fault", "extra-work", "--rank", "0", "--seconds", "12"])
    assert finding(report, "straggler")["ranks"] == [0]


def test_lightnings_first_rank_starts_the_other():
    Path("train.py").write_text("""
import time, lightning, torch
class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)
    def training_step(self, batch):
        if self.global_rank == 1:
            report_upstream()
        return self.layer(batch).sum()
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1e-4)
def report_upstream():
    time.sleep(0.1)
trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_steps=130, logger=False)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.randn(4000, 8)))
""")
    report = recorded([sys.executable, "train.py"])
    late = finding(report, "straggler")
    assert (report["world_size"], late["ranks"], late["location"]["function"]) == (2, [1], "report_upstream")


def test_a_rank_that_never_joins_is_announced_as_the_odd_one_out():
    with started(wrapped(on_one_node("--fault", "never-joins")), stdout=subprocess.DEVNULL) as process:
        announcement = next(line for line in process.stderr if b"(stall)" in line)
        process.terminate()
        process.communicate(timeout=PATIENCE)
    assert b"The odd one out is rank 1" in announcement
    assert b"wait_for_licence" in announcement


def test_a_killed_node_is_reported():
    port = free_port()
    first, second = (
        wrapped(on_node(node, port, "--seconds", "80"), "--record", f"job/{node}.trainpace") for node in (0, 1)
    )
    with started(first, **QUIET) as survivor, started(second, **QUIET) as victim:
        wait_until(lambda: has_steps("job/1.trainpace", 30))
        ranks = query("job/1.trainpace", "SELECT pid FROM processes WHERE rank = 1")
        os.killpg(victim.pid, signal.SIGKILL)
        # torchrun gives each rank a session of its own.
        os.kill(ranks[0][0], signal.SIGKILL)
        assert survivor.wait(PATIENCE) != 0
    report = explain("job")
    assert [node["lost"] for node in report["nodes"]] == [False, True]
    assert "(rank 1) stops at about step" in report["verdict"]["summary"]
    assert report["pace"]["last_step"] >= 25


def test_compare_gives_the_scaling_of_two_ranks():
    for ranks in (1, 2):
        recorded(on_one_node("--fault", "communication", "--seconds", "11", ranks=ranks), f"{ranks}.trainpace")
    whole = json.loads(printed("compare", "1.trainpace", "2.trainpace", "--format", "json"))
    scaling = whole["scaling"]
    assert (scaling["from_devices"], scaling["to_devices"]) == (1, 2)
    assert round(scaling["efficiency"]["typical"] * whole["step_time_ratio"]["typical"], 2) == 1
    assert "slower-than-before" not in [each["id"] for each in whole["findings"]]
