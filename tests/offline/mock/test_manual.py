"""docs/simulator.md lists what the mock serves and what it leaves out."""

import re
from pathlib import Path

import offline.mock.server  # noqa: F401  Importing it registers every call.
from offline.mock.dispatch import CALLS
from offline.mock.display_calls import WITHOUT_EFFECT
from offline.mock.left_out import LEFT_OUT

MANUAL = (Path(__file__).parents[3] / "docs" / "simulator.md").read_text(encoding="utf-8")


def table(heading):
    """Return the rows of the table whose first column has this heading."""
    [text] = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", MANUAL, re.MULTILINE)
    return [row.strip("| ").split(" | ") for row in text.splitlines()]


def calls(cell):
    return set(re.findall(r"`(\w+)`", cell))


def test_the_calls_that_are_served_are_those_in_the_manual():
    groups = {group: calls(cell) for group, cell in table("Group")}
    assert set().union(*groups.values()) == set(CALLS)
    assert groups["Accepted, with no effect"] == {*WITHOUT_EFFECT, "simSwapTextures"}


def test_the_calls_that_are_left_out_are_in_the_manual_with_their_reasons():
    listed = {call: why.lower() for cell, why in table("Left out") for call in calls(cell)}
    assert listed == {call: why.lower() for call, why in LEFT_OUT.items()}
