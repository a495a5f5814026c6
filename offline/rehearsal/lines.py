"""Rehearse racing lines: begin with tight margins, and widen those at which the ghosts fail."""

import math
from typing import NamedTuple

import numpy as np

from offline.rehearsal.ghosts import Finding, Gaps, fly_ghosts
from offline.rehearsal.handover import handovers
from policies.entrant import Setup
from policies.racing_line.line import Line, leg_name
from policies.racing_line.margins import TIGHT, slow_down
from tracks.base.arrays import Array
from tracks.courses import Courses
from tracks.track import Track

_MOST_ROUNDS = 8
_NEEDED_GAP_M = 0.015
_AIMED_GAP_M = 0.04
"""A leg is weak if a ghost has less than the first gap, and is then widened to give the second."""
_MOST_WIDENING_M = 0.25
_MOST_STRAIN = 0.85


class Rehearsed(NamedTuple):
    """A line after its rehearsal. One that does not fit its course was not flown.

    Attributes:
        weak_legs: The legs on which some ghost still came too near to a contact, or lost the line.
        time_s: The time of a drone that is as its model says.
    """

    line: Line
    weak_legs: tuple[int, ...] = ()
    time_s: float = math.inf


def rehearse_lines(courses: Courses, setup: Setup) -> list[Rehearsed]:
    """Plan and rehearse a line for each course."""
    rehearsed = [
        Rehearsed(Line.plan(courses.gates, courses.scenery, course, setup.drone, TIGHT, climb))
        for course, climb in zip(courses.rows, handovers(courses, setup), strict=True)
    ]
    to_fly = {index: one.line for index, one in enumerate(rehearsed)}
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        to_fly = {index: line for index, line in to_fly.items() if line.unfit_leg is None}
        if not to_fly:
            break
        findings = fly_ghosts(courses.take(np.array(list(to_fly))), list(to_fly.values()), setup)
        for index, finding in zip(list(to_fly), findings, strict=True):
            line = to_fly.pop(index)
            rehearsed[index] = Rehearsed(line, _weak_legs(finding), finding.time_s)
            if rehearsed[index].weak_legs and rounds_left:
                to_fly[index] = _strengthened(line, finding)
    return rehearsed


def weakness(track: Track, rehearsed: Rehearsed) -> str:
    """Return the sentence that says where a line with weak legs is not to be relied on."""
    leg = leg_name(track, rehearsed.weak_legs[0])
    return f"The line through {track.name} failed its rehearsal {leg}."


def _weak_legs(finding: Finding) -> tuple[int, ...]:
    is_weak = (np.minimum(*finding.flown) < _NEEDED_GAP_M) | (finding.strain > _MOST_STRAIN)
    return tuple(np.flatnonzero(is_weak[:-1]).tolist())


def _strengthened(line: Line, finding: Finding) -> Line:
    """Return the line with wider gaps where they fell short, and slower where none would do."""
    margins = line.margins.copy()
    is_too_fast = finding.strain > _MOST_STRAIN
    for gap, planned, flown in zip(Gaps._fields, finding.planned, finding.flown, strict=True):
        lacking = _AIMED_GAP_M - flown
        wider = np.maximum(planned, margins[gap]) + np.minimum(lacking, _MOST_WIDENING_M)
        is_near_miss = flown < (_NEEDED_GAP_M + _AIMED_GAP_M) / 2
        margins[gap][is_near_miss] = wider[is_near_miss]
        is_too_fast |= lacking > _MOST_WIDENING_M
    is_narrow = margins["gate_m"][:-1] > line.space.widest_gate_gaps()
    is_too_fast[:-1] |= is_narrow & (finding.flown.gate_m[:-1] < _NEEDED_GAP_M)
    revised = line.revised(_slowed(line, margins, is_too_fast))
    if revised.unfit_leg is None:
        return revised

    has_no_room = np.abs(np.arange(len(margins)) - revised.unfit_leg) <= 1
    is_too_fast |= has_no_room & (margins != line.margins)
    margins[has_no_room] = line.margins[has_no_room]
    return line.revised(_slowed(line, margins, is_too_fast))


def _slowed(line: Line, margins: Array, is_too_fast: Array) -> Array:
    """An error builds up before it shows, so the leg before a weak one is slowed too."""
    slowed = margins.copy()
    legs = is_too_fast | np.append(is_too_fast[1:], False)
    slow_down(slowed, legs, line.space.model.hover_share)
    return slowed
