"""--help, the shells' completions and the JSON Schema."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import jsonschema
import pytest
from harness import PROGRAM, SCHEMA, Terminal, printed, run, wrapped
from logs import every_command, steady_log


def commands():
    return re.findall(r"^  ([a-z]+)  ", printed("--help").partition("Where to start")[0], re.MULTILINE)


def test_alone_it_says_where_to_start():
    done = run([PROGRAM])
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"trainpace run -- python train.py" in done.stderr


def test_each_commands_help_fits_and_has_examples_with_flags_that_exist():
    assert len(commands()) >= 11
    for command in commands():
        text = printed(command, "--help")
        assert max(map(len, text.splitlines())) <= 80, command
        options, _, examples = text.partition("\nExamples")
        own_words = re.findall(rf"trainpace {command}\b(.*?)(?: -- .*)?$", examples, re.MULTILINE)
        assert own_words, command
        assert [flag for flag in re.findall(r" (--?[a-z-]+)", " ".join(own_words)) if flag not in options] == []


SET_UP = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], "source <(trainpace completions bash)"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D; source <(trainpace completions zsh)"),
}
COMPLETIONS = {
    "expl": "explain",
    "explain --form": "explain --format",
    "explain --format mark": "explain --format markdown",
    "explain stea": "explain steady.log",
    "compare -o stea": "compare -o steady.log",
    "rules input-b": "rules input-bound",
    "estimate --no-grad-c": "estimate --no-grad-checkpointing",
    "run -- cat stea": "run -- cat steady.log",
}


@pytest.fixture
def on_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("HOME", str(tmp_path))
    steady_log()


@pytest.mark.usefixtures("on_path")
@pytest.mark.parametrize("shell", SET_UP)
def test_the_tab_key_completes_and_runs_nothing(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    command, set_up = SET_UP[shell]
    hostile = "odd$(touch owned)"
    Path(hostile).touch()
    terminal = Terminal(command)
    try:
        terminal.type(set_up + '; trainpace() { echo "got$((1 + 1)) $*."; }; echo ready$((1 + 1))\n')
        terminal.expect("ready2")
        for typed, completed in (COMPLETIONS | {"explain odd": f"explain {hostile}"}).items():
            terminal.type(f"trainpace {typed}\t\n")
            terminal.expect("got2 ")
            assert terminal.expect(".\r\n").decode() == completed
    finally:
        terminal.hang_up()
    assert not Path("owned").exists()


@pytest.mark.usefixtures("on_path")
@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_completes():
    asks = [f"complete -C {shlex.quote('trainpace ' + typed)}" for typed in COMPLETIONS]
    done = run(["fish", "--no-config", "-c", "; ".join(["trainpace completions fish | source", *asks])])
    offered = [line.partition("\t")[0] for line in done.stdout.decode().splitlines()]
    assert (offered, done.stderr) == ([completed.split()[-1] for completed in COMPLETIONS.values()], b"")


def test_an_unknown_shell_is_refused():
    done = run([PROGRAM, "completions", "csh"])
    assert done.returncode == 2
    assert b"choose bash, zsh or fish" in done.stderr


def test_the_schema_holds_for_every_command_and_allows_later_keys():
    assert json.loads(printed("schema")) == SCHEMA
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    published = jsonschema.Draft202012Validator(SCHEMA)
    run(wrapped(["true"]))
    for words in [*every_command(), ["explain"], ["explain", "--baseline"]]:
        answer = json.loads(printed(*words, "--format", "json"))
        published.validate(answer | {"from_a_later_version": 1})
        assert not published.is_valid(answer | {"schema": 2})
    report = json.loads(printed("explain", "--format", "json"))
    assert not published.is_valid(report | {"pace": {"seconds_per_step": "fast"}})
