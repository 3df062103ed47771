"""Real ranks over gloo. tests/cluster has further launchers, and Slurm."""

import socket
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, explain, printed, started, wrapped
from ranks import finding, free_port, on_node


def test_two_nodes_give_one_verdict_on_the_late_rank():
    port = free_port()
    arguments = ("--fault", "loader", "--workers", "1", "--seconds", "13")
    first, second = (wrapped(on_node(node, port, *arguments), "--record", "job/") for node in (0, 1))
    with started(first, stdout=subprocess.DEVNULL) as one, started(second, stdout=subprocess.DEVNULL) as other:
        said = one.communicate(timeout=PATIENCE)[1].decode()
        assert (one.returncode, other.wait(PATIENCE)) == (0, 0), said
    assert "trainpace explain DIR" in " ".join(said.split())

    report = explain("job")
    late = finding(report, "straggler")
    assert (late["ranks"], late["location"]["function"]) == ([1], "denoise")
    assert f"Rank 1 on {socket.gethostname()}" in late["summary"]
    assert "communication-bound" not in [each["id"] for each in report["findings"]]
    assert [(rank["rank"], rank["late"], rank["loader_workers"]) for rank in report["ranks"]] == [
        (0, False, 1),
        (1, True, 1),
    ]
    assert [sum(rank["time_shares"].values()) for rank in report["ranks"]] == pytest.approx([1, 1])
    assert "runs" not in report
    assert "By rank" in printed("explain", "job", "--format", "markdown")

    # A node that died in the middle of its first write.
    [broken] = [path for path in Path("job").iterdir() if explain(path)["missing_ranks"] == [0]]
    broken.write_bytes(broken.read_bytes()[:5000])
    report = explain("job")
    assert report["missing_ranks"] == [1]
    assert any(broken.name in note for note in report["notes"])
    assert not any("ranks" in each for each in report["findings"])
