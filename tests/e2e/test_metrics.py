import contextlib
import re
import socket
import urllib.error
import urllib.request

import pytest
from acted_training import acted_training
from harness import PATIENCE, python, run, wait_until, wrapped

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def port_of(process):
    host, port = re.search(rb"http://(.+):(\d+)/metrics", process.stderr.readline()).groups()
    assert host == b"127.0.0.1"
    return int(port)


def scrape(port, path="metrics"):
    with DIRECT.open(f"http://127.0.0.1:{port}/{path}", timeout=PATIENCE) as answer:
        assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        lines = [line.rpartition(" ") for line in answer.read().decode().splitlines() if not line.startswith("#")]
    return {series: float(value) for series, _, value in lines}


def test_the_pace_and_the_gpu_are_served_past_clients_that_hang(script):
    with acted_training(script, "--metrics", "0") as process, contextlib.ExitStack() as clients:
        port = port_of(process)

        def hang():
            clients.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /metr")

        for _ in range(4):
            hang()
        wait_until(lambda: "trainpace_step_duration_seconds" in scrape(port))
        metrics = scrape(port)
        assert metrics["trainpace_planned_steps"] == 100000
        assert 0.9 < metrics['trainpace_gpu_utilization_ratio{gpu="0",model="NVIDIA GeForce RTX 3090"}'] <= 1
        with pytest.raises(urllib.error.HTTPError, match="404"):
            scrape(port, "other")
        hang()
        assert b"Recording: " in process.communicate(b"\n", timeout=PATIENCE)[1]
        assert process.returncode == 0


def test_a_busy_port_costs_one_warning():
    # Its owner would even share it.
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as owner:
        done = run(wrapped(python("print('trained'); exit(3)"), "--metrics", owner.getsockname()[1]))
    assert (done.returncode, done.stdout) == (3, b"trained\n")
    assert done.stderr.count(b"cannot serve metrics on 127.0.0.1:") == 1


@pytest.mark.parametrize("address", ["http://localhost:9400", "70000", "localhost", "localhost:", "94OO"])
def test_a_bad_address_is_refused_before_the_command_starts(address):
    done = run(wrapped(python("print('trained')"), "--metrics", address))
    assert (done.returncode, done.stdout) == (125, b"")
    assert b"--metrics takes a port or HOST:PORT" in done.stderr
