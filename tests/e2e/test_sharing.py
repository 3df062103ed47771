"""Markdown, what a shared report leaves out, and that text from a run stays text in every format."""

import contextlib
import re
import shlex
import socket
import sqlite3
import tomllib
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from harness import PROGRAM, ROOT, explain, printed, run, started, wait_until, wrapped
from logs import every_command, slowing_log, steady_log

NAMES = tomllib.loads((ROOT / "data" / "names.toml").read_text())
HOSTILE = [
    "<img src=x onerror=document.title='owned'>",
    "<script>document.title='owned'<\\script>",
    '"><svg onload=document.title=`owned`>',
    "[click](x) ![i](x) **bold** _slant_ ~~gone~~ &amp;",
    "a|b \\| `tick` ```fence <!-- www.example.com",
    "# heading",
    "1. item",
    "$(touch owned) `touch owned` ;touch owned",
]
OUR_TAGS = {"h3", "h4", "p", "ul", "li", "strong", "code", "pre", "details", "summary", "sub"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}


class Rendered(HTMLParser):
    """Markdown as GitHub's own parser renders it, with raw HTML let through."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.pieces, self.open, self.unfolded = set(), [], [], ""
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.pieces.append(data)
        self.unfolded += "" if "details" in self.open else data


def markdown(*words, **options):
    return Rendered(printed(*words, "--format", "markdown", **options))


def test_markdown_shows_what_a_maintainer_asks_for_and_folds_the_rest():
    head = "accelerate launch train_network.py --train_batch_size 4\ntorch==2.1.2\nGPU: NVIDIA GeForce RTX 3060"
    report = markdown("explain", slowing_log(head=head))
    verdict = explain("slowing.log")
    for wanted in (verdict["verdict"]["summary"], *verdict["findings"][0]["fixes"], "6.00 s/step", "RTX 3060"):
        assert wanted in report.unfolded
    assert re.search(r"Versions: .*torch 2.1.2.*\nSettings: .*batch size 4", report.unfolded)
    assert "Ruled out" in report.text
    assert "Ruled out" not in report.unfolded


def test_every_command_writes_markdown_by_its_extension():
    for words in every_command():
        printed(*words, "-o", "report.md")
        report = Rendered(Path("report.md").read_text())
        assert report.text.startswith("trainpace: ")
        assert report.tags <= OUR_TAGS | TABLE_TAGS


@pytest.mark.parametrize("form", ["markdown", "html"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_names_in_a_pasted_log_are_removed(form, encoding):
    head = (
        "annika@gpubox7:~$ nvidia-smi\n"
        '  File "C:\\Users\\Bertil Ek\\sd\\train.py", line 3\n'
        "python train.py --batch_size 4 --data /mnt/annika/set --out bertil_lora --tag gpubox7 "
        "--cache /home/cecilia/c --logs C:/Users/dagny/l --master_addr node-17.lab.example "
        "--hub_token hf_abcdefghijklmnopqrstuvwx"
    )
    log = Path(slowing_log(head=head)).read_text().encode(encoding)
    names = ["annika", "gpubox7", "bertil", "cecilia", "dagny", "node-17"]
    hidden = printed("explain", "-", "--format", form, input=log)
    assert [name for name in [*names, "hf_abc"] if name in hidden.lower()] == []
    assert "--batch_size 4" in hidden
    assert "--cache ~/c --logs ~/l" in hidden
    kept = printed("explain", "-", "--format", form, "--keep-names", input=log)
    assert [name for name in [*names, "hf_abc"] if name in kept] == names


def test_this_machines_user_and_home_are_removed(monkeypatch, tmp_path):
    monkeypatch.setenv("USER", "annika")
    monkeypatch.setenv("HOME", str(tmp_path))
    done = run(wrapped(["true", "by-annika", tmp_path / "data"], "--format", "markdown"))
    assert "true by-<user> ~/data" in done.stderr.decode()


@pytest.mark.skipif(socket.gethostname().lower() in ["localhost", *NAMES["anonymous"]], reason="it names nobody")
def test_this_machines_host_name_is_removed():
    done = run(wrapped(["true", f"/srv/{socket.gethostname()}/x"], "--format", "markdown"))
    assert "true /srv/<host>/x" in done.stderr.decode()


def test_names_in_a_recording_from_another_machine_are_removed():
    run(wrapped(["true", "--tag", "annika-on-gpubox7"], "--record", "run.trainpace"))
    with contextlib.closing(sqlite3.connect("run.trainpace")) as recording, recording:
        recording.execute("UPDATE header SET host_name = 'gpubox7.lab.example'")
        recording.execute("INSERT INTO set_up SELECT count(*), 'library:a', '/home/annika/a.so' FROM set_up")
    assert "--tag <user>-on-<host>" in markdown("explain", "run.trainpace").text


@pytest.fixture
def hostile_run(script):
    """A recording with such text in its command, its error, and the names of its function and file."""
    command = script(f"""
        import select
        def work():
            time.sleep(0.05)
        work.__code__ = work.__code__.replace(co_name={HOSTILE[0]!r} + "\\x1b[2J", co_filename="/a/" + {HOSTILE[3]!r})
        step = 0
        while not select.select([sys.stdin], [], [], 0)[0]:
            work()
            print("step", step := step + 1, "loss 1.0")
        raise ValueError({HOSTILE[2]!r})
    """)
    words = [*HOSTILE, "\x1b]0;owned\x07\x9b2J\u202e", "line\n\n# break"]
    with started(wrapped([*command, *words], "--record", "run.trainpace")) as process:
        wait_until(lambda: b'"function": "<img' in run([PROGRAM, "explain", "--format", "json"]).stdout)
        process.communicate(b"\n")
    return "run.trainpace"


def test_a_runs_text_stays_text_everywhere(hostile_run, browser, terminal):
    names = [steady_log(name) for name in HOSTILE]
    commands = [["explain", *names, hostile_run], *(["compare", name, hostile_run] for name in names[3:6])]
    for words in commands:
        wanted = [*HOSTILE, "?[2J"] if words[0] == "explain" else [words[1]]
        report = markdown(*words)
        assert report.tags <= OUR_TAGS | TABLE_TAGS
        assert [each for each in wanted if each not in report.text] == []

        printed(*words, "-o", "report.html")
        browser.open("report.html")
        assert browser.evaluate("document.title").startswith("trainpace: ")
        assert browser.texts("img, a, [onload], [onerror], main script") == []
        assert [each for each in wanted if each not in browser.texts("main")[0]] == []

    for words in (commands[0], ["top", "--once"], ["runs"], ["explain", "missing\x1b[2J"]):
        Path("show.sh").write_text(shlex.join([PROGRAM, *words]) + "\necho shown$((1 + 1))\n")
        terminal.enter(["sh", "show.sh"])
        without_colours = re.sub(r"\x1b\[[\d;]*m", "", terminal.expect("shown2").decode())
        assert not re.search(r"[\x00-\x09\x0b\x0c\x0e-\x1f\x7f-\x9f\u202e]", without_colours)
    assert not Path("owned").exists()
