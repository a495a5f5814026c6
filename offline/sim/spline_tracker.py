"""ADRL's Move-On-Spline for one drone: plan a curve, and chase it with velocity goals.

The mock and the in-process link both fly splines through this.
"""

import math
from collections.abc import Callable, Generator, Sequence

import numpy as np

from offline.sim.spline_planner import SAMPLE_S, Curve, plan
from policies.controller import Route
from tracks.base.arrays import Array
from tracks.base.vectors import Quat, Vec, dot, unit, yaw_of

Goal = tuple[float, float, float, float]
"""A goal is a world velocity in m/s, and a yaw rate in rad/s."""

_ARRIVED_M = 0.2
_MAX_SETTLING_SAMPLES = 1000
STOP: Goal = (0.0, 0.0, 0.0, 0.0)
_NO_VELOCITY = Vec(0.0, 0.0, 0.0)


class SplineTracker:
    """A tracker flies one drone's routes. `get` reads a field of that drone, such as "pos"."""

    def __init__(self, get: Callable[[str], Array], gains: Sequence[float] | None = None) -> None:
        self._get = get
        self.gains = gains
        self.cancelled_ahead: Array | None = None
        """A curve that was cut short had this position, velocity and acceleration further on."""

    def constraints(self, route: Route) -> Array:
        """Return the constraints that `plan` takes, for a route that starts now."""
        start = np.array([self._get(field) for field in ("pos", "vel", "acc")])
        if route.replan_from_lookahead and self.cancelled_ahead is not None:
            start = self.cancelled_ahead
        given = np.reshape(route.waypoints, (-1, 3))
        points = np.vstack([start[:1], given]) if route.add_position else given
        if len(points) < 2:
            raise ValueError("this kills ADRL: a spline needs two points")
        fixed = np.full((len(points), 5, 3), np.nan)
        fixed[:, 0] = points
        fixed[[0, -1], 1:4] = 0
        if route.velocities is not None:
            fixed[1:, 1] = np.reshape(route.velocities, (-1, 3))[1 - len(points) :]
        fixed[0, 1:3] = start[1:] * [[route.add_velocity], [route.add_acceleration]]
        return fixed

    def follow(self, route: Route) -> Generator[Goal, None, None]:
        """Plan the route at once, and return a generator of one goal for each command period."""
        if self.gains is None:
            raise ValueError("setTrajectoryTrackerGains must come before any spline")
        curve = plan(self.constraints(route), route.vel_max, route.acc_max)
        return self._track(curve, route, np.reshape(self.gains, (7, 2)).T)

    def _track(self, curve: Curve, route: Route, gains: Array) -> Generator[Goal, None, None]:
        """The curve is played by index, so a period of 21 ms makes it run 5 % slow."""
        errors = np.zeros(7)
        last = len(curve.positions) - 1
        samples = np.stack(curve, axis=1)
        for index, (pos, vel, _) in enumerate(samples.tolist()):
            ahead = min(max(index + round(route.lookahead_s / SAMPLE_S), 0), last)
            self.cancelled_ahead = samples[ahead]
            goal, errors = self._goal(Vec(*pos), Vec(*vel), gains, errors)
            yield goal
        for _ in range(_MAX_SETTLING_SAMPLES if route.velocities is None else 0):
            if math.dist(pos, self._get("pos")) < _ARRIVED_M:
                break
            yield self._goal(Vec(*pos), _NO_VELOCITY, gains * [1, 0, 1, 0, 1, 0, 0], errors)[0]
        self.cancelled_ahead = None
        yield STOP

    def _goal(self, pos: Vec, vel: Vec, gains: Array, last_errors: Array) -> tuple[Goal, Array]:
        """Return the goal that leads to this position and velocity, and the errors behind it.

        The errors are in the gains' order: cross-track and its rate, along-track and its rate,
        height and its rate, and heading.
        """
        pos_error = pos - Vec(*self._get("pos").tolist())
        vel_error = vel - Vec(*self._get("vel").tolist())
        flat = Vec(pos_error.x, pos_error.y, 0.0)
        along = unit(vel)
        across = unit(flat - along * dot(flat, along))
        yaw_error = math.atan2(vel.y, vel.x) - yaw_of(Quat(*self._get("quat").tolist()))
        errors = np.array(
            [
                *(dot(error, axis) for axis in (across, along) for error in (flat, vel_error)),
                pos_error.z,
                vel_error.z,
                math.remainder(yaw_error, math.tau),
            ]
        )
        # ADRL's cross-track rate term subtracts the last along-track one. So does this.
        change = errors - last_errors[[0, 3, 2, 3, 4, 5, 6]]
        *corrections, yaw_rate = (gains[0] * errors + gains[1] * change).tolist()
        goal = vel + across * sum(corrections[0:2]) + along * sum(corrections[2:4])
        return (goal.x, goal.y, vel.z + sum(corrections[4:6]), yaw_rate), errors
