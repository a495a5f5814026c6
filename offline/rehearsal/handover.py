"""Where and how fast transit hands a drone over, after the climb to its take-off height."""

import numpy as np

from offline.rehearsal.corners import nominal_link
from policies.control.aids import Mode
from policies.control.supervisor import Aids
from policies.controller import ThrustPolicy, View
from policies.entrant import Setup
from policies.racing_line.surroundings import Climb
from racer.loop import Step, fly
from tracks.base.arrays import Array
from tracks.courses import Courses


class _Idle(ThrustPolicy):
    def thrust(self, view: View) -> Array:
        return np.zeros((len(view.states), 3), np.float32)


def handovers(courses: Courses, setup: Setup) -> list[Climb | None]:
    """Fly each course's climb as the model says, and return its end, or None if it has none."""
    climbs: list[Climb | None] = [None] * len(courses.rows)
    if not setup.takeoff_height_m:
        return climbs
    is_over = np.zeros(len(climbs), bool)

    def watch(step: Step) -> None:
        for index in np.flatnonzero((step.modes == Mode.POLICY) & ~is_over):
            state = step.reading.states[index]
            height_m = courses.rows["pad"][index, 2] - state["pos"][2]
            climbs[index] = Climb(height_m, -state["vel"][2]) if height_m > 0 else None
            is_over[index] = True

    idle = _Idle()
    idle.drone = setup.drone
    fly(
        nominal_link(courses, setup),
        idle,
        aids=Aids.TRANSIT,
        takeoff_height_m=setup.takeoff_height_m,
        abort_if=lambda scores: is_over,
        watch=watch,
    )
    return climbs
