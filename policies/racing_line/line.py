"""A planned line, with all that is needed to fly it, revise it or rejoin it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from policies.drone import Drone
from policies.racing_line import planner
from policies.racing_line.curve import Curve
from policies.racing_line.margins import uniform_margins
from policies.racing_line.samples import sample
from policies.racing_line.surroundings import Climb, Surroundings
from tracks.base.arrays import Array, Record
from tracks.scenery import own_tree
from tracks.track import Track

_SAME_PAD_M = 0.25
"""The tracker takes a drone onto a line that starts this far from it."""
_SAME_LIMIT_M = 0.03


@dataclass(frozen=True)
class Line:
    """The quickest curve that was found through a course, with these `MARGINS`."""

    space: Surroundings
    margins: Array
    curve: Curve

    @classmethod
    def plan(
        cls,
        gates: Array,
        scenery: Array,
        course: Record,
        drone: Drone,
        margins: tuple[float, float, float, float],
        climb: Climb | None = None,
    ) -> "Line":
        """Plan a line for one `COURSE` of a batch, with the same margins on every leg."""
        own_gates = gates_of(gates, course).copy()
        space = Surroundings(
            own_gates, own_tree(scenery, course), np.array([course])[0], drone, climb
        )
        each_leg = uniform_margins(len(own_gates), margins)
        return cls(space, each_leg, planner.plan(space, each_leg))

    def revised(self, margins: Array) -> "Line":
        """Return the line for other margins. It changes only near the legs on which they do."""
        curve = planner.revise(self.curve, self.space, margins, margins != self.margins)
        return Line(self.space, margins, curve)

    @cached_property
    def samples(self) -> Array:
        """The line's `SAMPLE`s."""
        return sample(self.curve, self.space.model)

    @cached_property
    def unfit_leg(self) -> int | None:
        """The leg on which the line breaks its limits most, or None if it keeps them all."""
        return planner.unfit_leg(self.curve, self.space, self.margins)

    @property
    def gate_times_s(self) -> Array:
        """The planned time at each gate."""
        nodes = np.searchsorted(self.curve.legs, np.arange(len(self.space.gates)), "right")
        return np.asarray(self.curve.times[nodes])

    def suits(self, course: Record) -> bool:
        """Return whether the line holds for this `COURSE` with the same gates and obstacles."""
        own = self.space.course
        return math.dist(course["pad"], own["pad"]) <= _SAME_PAD_M and all(
            math.isclose(course[limit], own[limit], abs_tol=_SAME_LIMIT_M)
            for limit in ("floor", "ceiling", "corridor_m")
        )


def gates_of(gates: Array, course: Record) -> Array:
    """Return a view of one course's own `GATE`s."""
    return gates[course["first"] : course["first"] + course["count"]]


def leg_name(track: Track, leg: int) -> str:
    """Return words such as "between gates 2 and 3", with gates numbered as the track lists them."""
    lap, gate = divmod(leg, len(track.gates))
    before = (gate - 1) % len(track.gates)
    name = f"between gates {before + 1} and {gate + 1}" if leg else "between the start and gate 1"
    return f"{name} of lap {lap + 1}" if track.laps > 1 else name


def no_fit_message(track: Track, leg: int) -> str:
    """Return the sentence that says where no line was found."""
    return f"No racing line fits {track.name} {leg_name(track, leg)}."
