"""Move-On-Spline: the client names waypoints, and the simulator's own planner and tracker fly."""

from dataclasses import dataclass, field

import numpy as np

from policies.controller import Command, Controller, Route, View
from tracks.base.arrays import Array

TRACKER_GAINS = (5.0, 0.0, 3.0, 0.0, 0.4, 0.0, 0.04, 0.0, 2.0, 0.0, 0.4, 0.0, 3.0, 0.1)
"""These are the gains of ADRL's baseline racer."""
SPLINES = {
    "spline": (False, 15.0, 7.5),  # The limits are the official client's defaults.
    "spline-all": (True, 30.0, 15.0),  # The limits are the baseline racer's.
}
"""Each name stands for these arguments of `SplineController`."""

_BEYOND_M = 1.0
"""A spline ends at rest near its last point, so that point lies past the gate's plane."""
_LINE_UP_M = 2.0
_DISTINCT_M = 0.3
"""Two equal points in a row kill the simulator, and the drone's own position counts as one."""


@dataclass
class SplineController(Controller):
    """Gives a drone a route through its next gate, or through all, whenever it needs one."""

    all_gates: bool
    vel_max: float
    acc_max: float
    flies_routes: bool = True
    _heading_for: Array | None = field(default=None, init=False, compare=False)

    def reset(self) -> None:
        """Forget which gates the drones were heading for."""
        self._heading_for = None

    def command(self, view: View) -> Command:
        """Return new routes for the drones whose route has ended or whose gate is passed."""
        needs_route = ~view.on_route
        if not self.all_gates:
            needs_route |= view.next_gate != self._heading_for
        self._heading_for = view.next_gate
        drones = np.flatnonzero(needs_route).tolist()
        return Command(routes={drone: self.route(view, drone) for drone in drones})

    def route(self, view: View, drone: int) -> Route:
        """Return a route from where the drone is. It holds a point, and never two alike."""
        course = view.courses[drone]
        first = view.next_gate[drone]
        stop = course["first"] + course["count"] if self.all_gates else first + 1
        centres = view.gates["centre"][first:stop]
        normals = view.gates["normal"][first:stop]
        here = view.states["pos"][drone]
        points = [*centres, centres[-1] + _BEYOND_M * normals[-1]]
        if (here - centres[0]) @ normals[0] > -_DISTINCT_M:
            points.insert(0, centres[0] - _LINE_UP_M * normals[0])
        kept = [here]
        for point in points:
            if np.linalg.norm(point - kept[-1]) > _DISTINCT_M:
                kept.append(point)
        waypoints = [(x, y, z) for x, y, z in np.array(kept[1:]).tolist()]
        return Route(waypoints, self.vel_max, self.acc_max)
