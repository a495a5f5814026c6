import io
import re
import sys

import pytest
from rich.console import Console

from hjb_racer.commands.doctor import print_checks
from hjb_racer.commands.evaluate import print_evaluation
from hjb_racer.commands.race import print_race
from hjb_racer.commands.report import print_report
from hjb_racer.printing import print_table
from racer.failures import Cause
from racer.results import Ending
from racer.wording import commonest_failures, outcome
from tracks.base import progress
from tracks.base.progress import progress_bar, say
from tracks.base.text import printable

RACE = {
    "finished": True,
    "clean": True,
    "disqualified": False,
    "ending": "finished",
    "time_s": 8.4,
    "wall_time_s": 16.8,
    "min_clearance_m": 0.25,
    "penalty_s": 0.0,
    "gates_passed": 12,
    "gates_missed": 0,
    "gates_total": 12,
    "collisions": 0,
    "policy_share": 0.75,
    "transit_share": 0.0,
    "recovery_share": 0.25,
    "policy": "best",
    "record": "a.csv",
    "learned_track": None,
}
UNFINISHED = {"finished": False, "clean": False, "time_s": None, "wall_time_s": None}
STATISTICS = {
    "policy": "best",
    "why": None,
    "track": "sprint",
    "races": 5,
    "finished": 4,
    "complete": 0,
    "clean": 0,
    "time_s_mean": None,
    "time_s_std": None,
    "gates_missed_mean": 2.0,
    "failures": [{"cause": "missed-gate", "gate": 2, "count": 5}],
    "transit_share": 0.0,
    "policy_share": 0.75,
    "recovery_share": 0.25,
}
NAME = "a\x1b[2J\n\x9b\u202e\ud800{0}門"
SPELT_OUT = r"a\x1b[2J\n\x9b\u202e\ud800{0}"


def first_row(table):
    headings, _, row, *_ = (re.split(r"\s{2,}", line.strip()) for line in table.splitlines())
    return dict(zip(headings, row, strict=True))


def test_a_race_shows_both_times_its_clearance_and_who_flew(capsys):
    print_race(RACE)
    assert capsys.readouterr().out.splitlines() == [
        "Finished in 8.400 s, clean",
        "  wall time 16.800 s for 8.400 simulated; ADRL's timer counts wall time",
        "  gates     12 of 12",
        "  contacts  0",
        "  clearance 0.25 m at the least",
        "  flown by  policy 75.0%, recovery 25.0%",
        "  record    a.csv",
    ]


@pytest.mark.parametrize(
    ("changes", "line", "cell"),
    [
        (UNFINISHED | {"disqualified": True}, "Disqualified", "disqualified"),
        (
            UNFINISHED | {"ending": "stuck"},
            "Did not finish: the drone was stuck",
            "unfinished (stuck)",
        ),
        (
            UNFINISHED | {"ending": "ended-by-simulator", "min_clearance_m": None},
            "Did not finish: the simulator ended the race",
            "unfinished (ended-by-simulator)",
        ),
        (
            {"clean": False, "gates_missed": 9},
            "Not a lap: missed 9 gates, and reached the last after 8.400 s",
            "8.400 (not a lap)",
        ),
    ],
)
def test_only_a_lap_reads_like_one(capsys, changes, line, cell):
    print_race(RACE | changes)
    assert capsys.readouterr().out.splitlines()[0] == line
    print_report([RACE | changes])
    row = first_row(capsys.readouterr().out)
    assert (row["time (s)"], row["flown by"]) == (cell, "policy 75.0%, recovery 25.0%")


@pytest.mark.parametrize("ending", sorted(set(Ending) - {Ending.FINISHED, Ending.DISQUALIFIED}))
def test_every_unfinished_race_says_why(ending):
    line = outcome(RACE | UNFINISHED | {"ending": ending.label})
    assert line.startswith("Did not finish: ")


def test_races_that_finished_with_missed_gates_have_no_mean_time(capsys):
    print_race(STATISTICS | {"disqualified": 1, "results": [RACE]})
    together, each = map(first_row, capsys.readouterr().out.split("\n\n"))
    expected = {"complete": "0", "disqualified": "1", "time (s)": "-", "recovery": "25.0%"}
    assert together.items() >= expected.items()
    assert (each["wall (s)"], each["clearance (m)"]) == ("16.800", "0.25")


def test_an_evaluation_tells_its_commonest_failures_and_its_files(capsys):
    counts = [("frame", 4, 9), ("floor", 1, 5), ("stuck", 2, 3), ("frame", 1, 2), ("ceiling", 1, 1)]
    failures = [dict(zip(("cause", "gate", "count"), one, strict=True)) for one in counts]
    clean = STATISTICS | {"failures": [], "csv": "races.csv", "records": []}
    print_evaluation([clean, clean | {"policy": "sl", "failures": failures, "records": ["a.csv"]}])
    assert capsys.readouterr().out.splitlines()[4:] == [
        "sl on sprint: 9 hit the frame of gate 4, 5 hit the floor before gate 1, "
        "3 got stuck before gate 2, 3 failed otherwise.",
        "Each race is in races.csv",
        "To see a failure, run: hjb-racer report a.csv",
    ]


def test_every_cause_has_its_own_words():
    causes = set(Cause) - {Cause.NONE}
    lines = {commonest_failures([{"cause": one.label, "gate": 1, "count": 1}]) for one in causes}
    assert len(lines) == len(causes)


def test_printable_spells_out_controls_and_leaves_writing_alone():
    assert printable(NAME) == SPELT_OUT + "門"
    assert printable("Côte\u00a0d'Azur می\u200cرود") == "Côte\u00a0d'Azur می\u200cرود"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "cp437", "ascii"])
@pytest.mark.parametrize(
    "show",
    [
        lambda: print_race(RACE | {"record": NAME}),
        lambda: print_evaluation(
            [STATISTICS | {"track": NAME, "why": NAME, "time_s_mean": 1.0, "time_s_std": 0.1}]
        ),
        lambda: print_table([{NAME: "1"}]),
        lambda: print_checks([{"ok": True, "check": "×", "finding": NAME}]),
        lambda: say(NAME),
        lambda: show_progress(NAME, ""),
        lambda: show_progress("", NAME),
    ],
)
def test_a_name_neither_steers_nor_crashes_any_terminal(monkeypatch, remarks, encoding, show):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "stderr", stream)
    show()
    ending = "門" if encoding == "utf-8" else r"\u9580"
    assert SPELT_OUT + ending in stream.buffer.getvalue().decode(encoding)


def test_a_remark_is_printed_above_a_live_progress_bar(monkeypatch, remarks):
    terminal = io.StringIO()
    monkeypatch.setattr(
        progress,
        "_STDERR",
        Console(
            file=terminal,
            force_terminal=True,
            force_interactive=True,
            color_system=None,
            _environ={},
        ),
    )
    with progress_bar("race", 2):
        say("100 % sure")
    erase_line = "\x1b[2K"
    assert f"{erase_line}100 % sure\nrace" in terminal.getvalue()


def show_progress(label, note):
    with progress_bar(label, 2) as update:
        update(1, note)
