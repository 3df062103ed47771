"""Commands that start the lab's data-parallel script, on loopback."""

import socket
import sys

from harness import ROOT

SCRIPT = str(ROOT / "lab" / "scripts" / "on_ranks.py")
TORCHRUN = ["env", "GLOO_SOCKET_IFNAME=lo", sys.executable, "-m", "torch.distributed.run", "--local-addr", "127.0.0.1"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def on_one_node(*arguments, ranks=2, restarts=0):
    return [*TORCHRUN, "--standalone", f"--nproc-per-node={ranks}", f"--max-restarts={restarts}", SCRIPT, *arguments]


def on_node(node, port, *arguments):
    return [*TORCHRUN, "--nnodes=2", f"--node-rank={node}", f"--master-port={port}", SCRIPT, *arguments]


def finding(report, name):
    [found] = [each for each in report["findings"] if each["id"] == name]
    return found
