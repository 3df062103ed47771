"""A private Slurm of two nodes on this host, which touches no control group."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PATIENCE, ROOT, explain, run, wait_until
from ranks import SCRIPT, finding, free_port

# The script has its ranks meet at the first node, by name.
NODES = ("127.0.0.1", "second")


def configure(folder):
    host, user = socket.gethostname().split(".")[0], getpass.getuser()
    nodes = (f"NodeName={name} NodeHostname={host} NodeAddr=127.0.0.1 Port={free_port()} CPUs=2\n" for name in NODES)
    (folder / "slurm.conf").write_text(f"""
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={free_port()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
ReturnToService=2
{"".join(nodes)}
PartitionName=all Nodes=ALL Default=YES State=UP
""")
    # The newer plug-in would ask systemd for a group.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))


@contextlib.contextmanager
def daemon(log, *command):
    with log.open("ab") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield
        finally:
            process.terminate()


def said_by(*command):
    return run(command, text=True).stdout.split()


@pytest.fixture
def slurm(monkeypatch):
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as daemons:
        folder, log = Path(name), Path("slurm.log")
        configure(folder)
        monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        monkeypatch.setenv("RDZV_PORT", str(free_port()))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        daemons.enter_context(
            daemon(log, "munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        )
        wait_until((folder / "munge.socket").exists)
        daemons.enter_context(daemon(log, "slurmctld", "-D"))
        for node in NODES:
            daemons.enter_context(daemon(log, "slurmd", "-D", "-N", node))
        wait_until(lambda: said_by("sinfo", "--noheader", "--Node", "--format=%T") == ["idle", "idle"])
        yield
        run(["scancel", "--partition=all"])
        wait_until(lambda: not said_by("squeue", "--noheader"))


def submit(limit, *arguments):
    """The job's state, its recordings and its output."""
    command = ["sbatch", "--parsable", "--wait", "--cpus-per-task=1", f"--time={limit}"]
    done = subprocess.run(
        [*command, ROOT / "cluster" / "train.sbatch", SCRIPT, *arguments],
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
        check=False,
    )
    [job] = done.stdout.split()
    wait_until(lambda: not said_by("squeue", "--noheader"))
    [state] = said_by("squeue", "--noheader", "--states=all", "--format=%T")
    return state, f"recordings/{job}", " ".join(Path(f"slurm-{job}.out").read_text().split())


@pytest.mark.usefixtures("slurm")
def test_the_documented_script_ends_with_one_verdict_on_all_nodes():
    state, recordings, output = submit(5, "--fault", "extra-work", "--seconds", "13")
    assert state == "COMPLETED", output
    assert "Rank 1 on" in output.rpartition("trainpace: ")[2]
    assert len(explain(recordings)["nodes"]) == 2


@pytest.mark.usefixtures("slurm")
def test_the_time_limit_leaves_whole_recordings():
    state, recordings, output = submit(1, "--fault", "extra-work", "--seconds", "600")
    assert state == "TIMEOUT", output
    report = explain(recordings)
    assert report["ending"]["kind"] == "terminated"
    assert "at the time limit" in report["verdict"]["summary"]
    assert [node["lost"] for node in report["nodes"]] == [False, False]
    assert finding(report, "straggler")["ranks"] == [1]


@pytest.mark.usefixtures("slurm")
def test_one_task_for_each_rank_needs_no_launcher(monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("MASTER_PORT", str(free_port()))
    training = ["python", SCRIPT, "--fault", "extra-work", "--seconds", "13"]
    done = run(["srun", "--nodes=1", "--ntasks=2", "trainpace", "run", "--record", "job/", "--", *training])
    assert done.returncode == 0, done.stderr
    assert finding(explain("job"), "straggler")["ranks"] == [1]
