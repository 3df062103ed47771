"""How text suits the place that it goes to."""

import re

import pytest
from harness import PROGRAM, printed, run, started, wrapped
from logs import every_command, slowing_log

COLOUR = re.compile(r"\x1b\[[\d;]*m")


def shown(terminal, command, *variables, columns=80):
    terminal.resize(24, columns)
    terminal.enter(["env", "TERM=xterm", "LC_ALL=C.UTF-8", *variables, *command], "; echo end$((1 + 1))")
    output = terminal.expect("end2").decode().replace("\r\n", "\n")
    return output.partition("echo end$((1 + 1))\n")[2]


def widest(text):
    return max(map(len, COLOUR.sub("", text).splitlines()))


def test_a_pipe_gets_eighty_plain_columns_with_small_charts():
    run(wrapped(["true"]))
    for words in every_command():
        text = printed(*words)
        assert "\x1b" not in text
        # A path, or a command to be pasted, is never split.
        assert widest(re.sub(r".*(Fix: .*|/\S{30,}.*)", "", text)) <= 80, words
    text = printed("explain", slowing_log())
    assert re.search(r"\n +▂+▃?▅+ 2.0 s to 6.0 s a step\n", text)
    assert re.search(r"\n +█[▂-▇]+▁+ 0.295 to 2.10\n", text)


def test_a_terminal_gets_the_same_words_in_colour(terminal):
    text = shown(terminal, [PROGRAM, "explain", slowing_log()])
    assert COLOUR.search(text)
    assert COLOUR.sub("", text) == printed("explain", "slowing.log")


def test_run_styles_its_verdict_for_stderr_and_never_its_file(terminal, tmp_path):
    assert COLOUR.search(shown(terminal, wrapped(["true"], "-o", "report.txt")))
    assert (tmp_path / "report.txt").read_text() == printed("explain")


@pytest.mark.parametrize("variable", ["NO_COLOR=1", "TERM=dumb"])
def test_colour_can_be_refused(terminal, variable):
    assert shown(terminal, [PROGRAM, "explain", slowing_log()], variable) == printed("explain", "slowing.log")


@pytest.mark.parametrize("variable", ["LC_ALL=C", "TRAINPACE_ASCII=1"])
def test_ascii_stands_in_where_unicode_cannot_be_shown(terminal, variable):
    text = shown(terminal, [PROGRAM, "explain", slowing_log()], variable)
    assert text.isascii()
    assert "3.0x slower" in text
    assert "?" not in text
    assert widest(text) <= 80


@pytest.mark.parametrize("columns", [60, 110])
def test_text_takes_the_terminals_width(terminal, columns):
    assert widest(shown(terminal, [PROGRAM, "explain", slowing_log()], columns=columns)) == columns


def test_attach_is_styled_too(terminal):
    with started(["sleep", "600"]) as process:
        assert COLOUR.search(shown(terminal, [PROGRAM, "attach", str(process.pid), "--duration", "0.2"]))
