import json
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

from harness import PATIENCE, ROOT, run, started, wait_until, wrapped
from ranks import free_port, on_one_node

ALERTS = ROOT / "cluster" / "alerts.yml"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(port, path):
    try:
        with DIRECT.open(f"http://127.0.0.1:{port}/{path}", timeout=PATIENCE) as answer:
            return answer.read()
    except OSError:
        return None


def test_the_alert_rules_pass_promtool():
    for words in (["check", "rules", ALERTS], ["test", "rules", Path(__file__).with_name("alerts_test.yml")]):
        done = run(["promtool", *words])
        assert done.returncode == 0, done


def test_prometheus_scrapes_a_run_and_raises_its_alert():
    ours, theirs = free_port(), free_port()
    scraping = {"job_name": "training", "static_configs": [{"targets": [f"127.0.0.1:{ours}"]}]}
    every_second = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config = {"global": every_second, "rule_files": [str(ALERTS)], "scrape_configs": [scraping]}
    Path("prometheus.yml").write_text(json.dumps(config))
    server = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]

    def values(expression):
        answer = get(theirs, "api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        return [float(each["value"][1]) for each in json.loads(answer)["data"]["result"]] if answer else []

    training = wrapped(on_one_node("--fault", "extra-work", "--seconds", "85"), "--metrics", ours)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        started([*server, f"--web.listen-address=127.0.0.1:{theirs}"], **quiet),
        started(training, **quiet) as process,
    ):
        try:
            wait_until(lambda: values('ALERTS{alertname="TrainingHasAFault", id="straggler"}'))
            assert values("up") == values('trainpace_rank_late{rank="1"}') == [1]
            assert values("round(sum(trainpace_phase_time_ratio), 0.001)") == [1]
            assert values("trainpace_step_duration_seconds")[0] > 0
            assert values("trainpace_memory_used_bytes")[0] > 100e6
            checked = run(["promtool", "check", "metrics"], input=get(ours, "metrics"))
            assert (checked.returncode, checked.stderr) == (0, b"")
        finally:
            process.terminate()
            process.wait(PATIENCE)
