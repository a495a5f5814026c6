"""Fly lines with nothing solid in the way, and measure how near each leg comes to a contact.

A real contact would hide all that follows it. These ghosts show every weak place in one flight.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from offline.rehearsal.corners import REHEARSALS, corner_link
from policies.control.aids import Mode
from policies.control.supervisor import Aids
from policies.entrant import Setup
from policies.racing_line.controller import RacingLine
from policies.racing_line.line import Line
from policies.racing_line.replanning import strains
from policies.racing_line.surroundings import NO_GATE, Problem
from racer.loop import Step, fly
from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, norm
from tracks.boxes import box_approach
from tracks.courses import Courses

_FAR_M = 1.0
_LIFT_OFF_M = 0.7
"""A drone is not measured this near to its start, since it stands on something there."""
_SLOWEST_PACE = 1.5
_SPARE_S = 10.0
_SLOWEST_CLIMB_M_S = 1.0


class Gaps(NamedTuple):
    """For each leg, the least gaps in metres that go with the margins of the same names."""

    gate_m: Array
    leg_m: Array


class Finding(NamedTuple):
    """What the ghosts showed of one line.

    Attributes:
        planned: The line's own gaps.
        flown: The least gaps of any ghost. A gap is negative where one would have hit something.
        strain: For each leg, the greatest tracking error, where 1 makes a drone plan again.
        time_s: The time of the ghost that is as its model says.
    """

    planned: Gaps
    flown: Gaps
    strain: Array
    time_s: float


def fly_ghosts(courses: Courses, lines: Sequence[Line], setup: Setup) -> list[Finding]:
    """Fly each course's line at all the corners, in one batch."""
    link = corner_link(courses, setup)
    empty = link.courses.rows.copy()
    empty["count"] = 0
    empty["floor"] = np.inf
    empty["ceiling"] = -np.inf
    empty["node_count"] = 0
    link.sim.courses = courses._replace(rows=empty)
    controller = RacingLine(setup.drone, lines, replans=False)
    positions = []
    legs = []
    errors = []

    def watch(step: Step) -> None:
        positions.append(step.reading.states["pos"])
        legs.append(np.where(step.modes == Mode.POLICY, controller.progress["leg"], -1))
        errors.append(strains(controller.progress))

    longest_s = max(line.gate_times_s[-1] for line in lines)
    results = fly(
        link,
        controller,
        aids=Aids.TRANSIT,
        takeoff_height_m=setup.takeoff_height_m,
        limit_s=_SLOWEST_PACE * longest_s + setup.takeoff_height_m / _SLOWEST_CLIMB_M_S + _SPARE_S,
        watch=watch,
    )
    positions.append(link.sim.get("pos"))
    # A ghost that stopped short tells nothing of the rest, so it fails on the leg where it did.
    unfinished = np.flatnonzero(~results.finished)
    last_steps = results.steps[unfinished, : Mode.STOP].sum(axis=1) - 1
    for ghost, step in zip(unfinished, last_steps, strict=True):
        errors[step][ghost] = np.inf
    by_line = (np.split(np.array(steps), len(lines), axis=1) for steps in (positions, legs, errors))
    times_s = results.time_s[::REHEARSALS].tolist()
    return list(map(_finding, lines, *by_line, times_s))


def _finding(line: Line, positions: Array, legs: Array, errors: Array, time_s: float) -> Finding:
    problem = line.space.problem(line.margins)
    radius = line.space.drone.radius

    def gaps(path: Array, path_legs: Array) -> Gaps:
        path = np.ascontiguousarray(path)
        path_legs = np.ascontiguousarray(path_legs, np.int32)
        return Gaps(*(_distances(path, path_legs, problem, line.space.box_gates) - radius))

    worst_strain = np.zeros(len(line.margins) + 1)  # The last is for steps that an aid flew.
    np.maximum.at(worst_strain, legs, errors)
    own = line.samples[:, None]
    return Finding(gaps(own["pos"], own["leg"]), gaps(positions, legs), worst_strain[:-1], time_s)


@kernel
def _distances(paths: Array, legs: Array, problem: Problem, box_gates: Array) -> Array:
    """Return each leg's least distances to its gate and to all else, over (steps, drones) paths."""
    least = np.full((2, len(problem.legs)), _FAR_M)
    for step in range(len(paths) - 1):
        for drone in range(paths.shape[1]):
            number = legs[step, drone]
            start = as_vec(paths[step, drone])
            end = as_vec(paths[step + 1, drone])
            is_lifting_off = number == 0 and norm(end - as_vec(problem.legs[0].start)) < _LIFT_OFF_M
            if number < 0 or is_lifting_off:
                continue
            leg = problem.legs[number]
            # A drone may start at the floor, and is not hit by a plane that it is leaving.
            to_plane = problem.floor - end.z if end.z > start.z else end.z - problem.ceiling
            least[1, number] = min(least[1, number], to_plane)
            for index in range(leg.first_box, leg.first_box + leg.box_count):
                place = (1, number) if box_gates[index] == NO_GATE else (0, box_gates[index])
                approach = box_approach(problem.boxes[index], start, end, least[place])
                least[place] = min(least[place], approach.distance)
    return least
