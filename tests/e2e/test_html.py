"""The HTML report, in a real browser."""

import re
from pathlib import Path

import pytest
from acted_training import acted_training
from harness import PROGRAM, explain, printed, python, run, started, wait_until, wrapped
from logs import every_command, slowing_log, steady_log, write_log

PAGE = "report.html"


def show(browser, *words, **view):
    printed(*words, "-o", PAGE)
    browser.open(PAGE, **view)


def tip_at(browser, across):
    browser.hover(".plot", across)
    return wait_until(lambda: browser.texts(".tip > *"))


def test_every_command_gives_one_file_that_fetches_nothing_and_fits_a_phone(browser):
    run(wrapped(["true"]))
    for words in every_command():
        show(browser, *words, width=360)
        assert browser.texts("h1")[0], words
        assert [each["request"]["url"] for each in browser.heard("Network.requestWillBeSent")] == [
            Path(PAGE).resolve().as_uri()
        ]
        assert browser.heard("Runtime.exceptionThrown", "Log.entryAdded") == []
        too_wide = "[...document.querySelectorAll('main *')].filter(e => e.getBoundingClientRect().right > 360)"
        assert browser.evaluate(too_wide + ".map(each => each.outerHTML)") == [], words
        assert not re.search(r"\b(nan|inf)\b", Path(PAGE).read_text())


def test_the_verdict_and_its_fix_come_first_and_what_has_no_data_is_left_out(browser):
    show(browser, "explain", slowing_log())
    verdict = explain("slowing.log")
    assert browser.texts("h1") == [verdict["verdict"]["summary"]]
    assert browser.texts("article:first-of-type .fixes dd") == verdict["findings"][0]["fixes"]
    titles = browser.texts("h2")
    assert (titles[0], titles[-1]) == ("What to do", "Inputs")
    assert "The functions that cost most" not in titles
    assert browser.texts("figure h3") == ["Step time", "Loss"]
    assert browser.texts("section:last-of-type li") == ["slowing.log"]


def test_the_change_is_marked_where_it_came_and_hovering_gives_the_values(browser):
    show(browser, "explain", slowing_log())
    assert "3.0× slower: 2.0 s → 6.0 s" in browser.texts(".events li")[-1]
    # 200 steps of 2 s, then 200 of 6 s.
    place = browser.evaluate("parseFloat([...document.querySelectorAll('.plot .flag')].at(-1).style.left)")
    assert place == pytest.approx(25, abs=1)
    assert tip_at(browser, 0.1)[1] == "Step time 2.0 s"
    browser.open(PAGE)
    moment, value = tip_at(browser, 0.625)
    assert value == "Step time 6.0 s"
    assert int(moment.partition("step ")[2]) == pytest.approx(300, abs=2)
    assert len(browser.texts(".cursor")) == 2


def test_text_stands_out_from_its_ground_in_light_and_in_dark(browser):
    printed("explain", slowing_log(), "-o", PAGE)

    def lightness(part):
        return sum(map(int, re.findall(r"\d+", browser.evaluate(f"getComputedStyle(document.body).{part}")))) / 765

    for scheme, sign in (("light", 1), ("dark", -1)):
        browser.open(PAGE, scheme=scheme)
        assert sign * (lightness("backgroundColor") - lightness("color")) > 0.7


def test_a_recorded_run_has_its_phases_its_gpu_and_its_functions_on_one_axis(browser, script):
    wanted = ["Step time", "Where the host waits", "GPU load", "GPU power", "GPU memory", "Host memory", "Loss"]
    with acted_training(script, "-o", PAGE) as process:
        so_far = [PROGRAM, "explain", "--format", "html"]
        wait_until(lambda: re.findall("<figcaption><h3>(.*?)</h3>", run(so_far).stdout.decode()) == wanted)
        _, verdict = process.communicate(b"\n")
    assert verdict.startswith(b"trainpace: ")
    browser.open(PAGE)
    assert browser.texts(".stack figure h3") == wanted
    assert len(browser.texts(".stack")) == len(set(browser.texts(".across"))) == 1
    assert "train_step (script0.py:5)" in browser.texts(".bars span")


def test_attach_writes_a_page_without_the_users_name(browser):
    with started([*python("input()"), "/home/annika/data"]) as process:
        show(browser, "attach", process.pid, "--duration", 0.3)
    assert browser.texts("pre")[0].endswith(" ~/data")


def test_compare_lays_two_runs_over_each_other(browser):
    show(browser, "compare", steady_log(), slowing_log())
    assert tip_at(browser, 0.4)[1:] == ["A 2.0 s", "B 6.0 s"]
    printed("explain", "steady.log", "-o", "saved.json")
    show(browser, "compare", "saved.json", "slowing.log")
    assert browser.texts("figure:first-child .legend span") == ["B", "A 2.0 s"]


def test_estimate_draws_the_memory_against_each_card(browser):
    show(browser, "estimate", "--model", "llama-3-8b", "--method", "lora", "--gpu", "3060", "--gpu", "a100-80gb")
    overflows = """[...document.querySelectorAll('.divided svg')].map(bar =>
        [...bar.querySelectorAll('rect')].at(-1).getBoundingClientRect().right >
        bar.querySelector('.limit').getBoundingClientRect().right)"""
    assert browser.evaluate(overflows) == [True, False]
    assert "Each option at its own best batch" in browser.texts("h2")


def test_a_month_stays_small_and_keeps_its_one_spike(browser):
    log = write_log("month.log", lambda step: 15 if step == 1_000_000 else 1, steps=2_600_000, every=500)
    show(browser, "explain", log)
    assert Path(PAGE).stat().st_size < 2_000_000
    assert "30 d" in browser.texts(".across")[0]
    words = browser.evaluate("document.querySelector('.plot g').dataset.words").split("|")
    assert any(each.endswith("(1.0 s to 15 s)") for each in words)
    assert words.count("1.0 s") >= len(words) - 3
