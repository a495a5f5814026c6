"""Move-On-Spline: the client names waypoints, and the simulator's own planner and tracker fly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from policies.controller import View
from tracks.base.arrays import Array
from tracks.track import Point

TRACKER_GAINS = (5.0, 0.0, 3.0, 0.0, 0.4, 0.0, 0.04, 0.0, 2.0, 0.0, 0.4, 0.0, 3.0, 0.1)
"""Those of ADRL's baseline racer."""
_BEYOND_M = 1.0
"""A spline ends at rest near its last point, so that point lies past the gate's plane."""
_LINE_UP_M = 2.0
_DISTINCT_M = 0.3
"""Two equal points in a row kill the simulator, and the drone's own position counts as one."""


class Route(NamedTuple):
    """The arguments of `moveOnSpline`, or with `velocities` of its other form."""

    waypoints: Sequence[Point]
    vel_max: float
    acc_max: float
    add_position: bool = True
    add_velocity: bool = True
    add_acceleration: bool = False
    replan_from_lookahead: bool = False
    lookahead_s: float = 1.0
    velocities: Sequence[Point] | None = None


@dataclass(frozen=True)
class SplinePolicy:
    all_gates: bool
    vel_max: float
    acc_max: float

    def route(self, view: View, drone: int) -> Route:
        """From where the drone is. It always holds a point, and never two that are alike."""
        course, first = view.courses[drone], view.next_gate[drone]
        gates = view.gates[
            first : course["first"] + course["count"] if self.all_gates else first + 1
        ]
        centres, normals, here = gates["centre"], gates["normal"], view.states["pos"][drone]
        points = [*centres, centres[-1] + _BEYOND_M * normals[-1]]
        if (here - centres[0]) @ normals[0] > -_DISTINCT_M:
            points.insert(0, centres[0] - _LINE_UP_M * normals[0])
        kept = [here]
        for point in points:
            if np.linalg.norm(point - kept[-1]) > _DISTINCT_M:
                kept.append(point)
        return Route(
            [(x, y, z) for x, y, z in np.array(kept[1:]).tolist()], self.vel_max, self.acc_max
        )


SPLINES = {
    "spline": SplinePolicy(all_gates=False, vel_max=15.0, acc_max=7.5),  # the official defaults
    "spline-all": SplinePolicy(all_gates=True, vel_max=30.0, acc_max=15.0),  # the baseline's
}


class Navigator:
    """Gives each of N drones a new route when it needs one."""

    def __init__(self, policy: SplinePolicy, count: int) -> None:
        self._policy, self._heading_for = policy, np.full(count, -1)

    def new_routes(
        self, view: View, following: Array, finished: Array
    ) -> Iterator[tuple[int, Route]]:
        """`following` is whether each drone's last route is still running."""
        passed = (view.next_gate != self._heading_for) & (not self._policy.all_gates)
        self._heading_for = view.next_gate
        for drone in np.flatnonzero((passed | ~following) & ~finished):
            yield int(drone), self._policy.route(view, int(drone))
