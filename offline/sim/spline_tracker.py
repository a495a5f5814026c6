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
"""A world velocity and a yaw rate."""

_ARRIVED_M = 0.2
_MOST_SETTLING_SAMPLES = 1000
_STOP: Goal = (0.0, 0.0, 0.0, 0.0)
_NO_VELOCITY = Vec(0.0, 0.0, 0.0)


class SplineTracker:
    """`get` reads a field of the drone, such as "pos"."""

    def __init__(self, get: Callable[[str], Array], gains: Sequence[float] | None = None) -> None:
        self._get, self.gains = get, gains
        self.cancelled_ahead: Array | None = None
        """Position, velocity and acceleration a look-ahead along a curve that was cut short."""

    def constraints(self, route: Route) -> Array:
        """What `plan` takes, for a route that starts now."""
        start = np.array([self._get(field) for field in ("pos", "vel", "acc")])
        if route.replan_from_lookahead and self.cancelled_ahead is not None:
            start = self.cancelled_ahead
        given = np.reshape(route.waypoints, (-1, 3))
        points = np.vstack([start[:1], given]) if route.add_position else given
        if len(points) < 2:
            raise ValueError("this kills ADRL: a spline needs two points")
        fixed = np.full((len(points), 5, 3), np.nan)
        fixed[:, 0], fixed[[0, -1], 1:4] = points, 0
        if route.velocities is not None:
            fixed[1:, 1] = np.reshape(route.velocities, (-1, 3))[1 - len(points) :]
        fixed[0, 1:3] = start[1:] * [[route.add_velocity], [route.add_acceleration]]
        return fixed

    def follow(self, route: Route) -> Generator[Goal, None, None]:
        """Plans at once. The result yields a goal for each command period, until the end."""
        if self.gains is None:
            raise ValueError("setTrajectoryTrackerGains must come before any spline")
        curve = plan(self.constraints(route), route.vel_max, route.acc_max)
        return self._chase(curve, route, np.reshape(self.gains, (7, 2)).T)

    def _chase(self, curve: Curve, route: Route, gains: Array) -> Generator[Goal, None, None]:
        """The curve is played by index, so a period of 21 ms makes it run 5 % slow."""
        errors, last, samples = np.zeros(7), len(curve.positions) - 1, np.stack(curve, axis=1)
        for index, (pos, vel, _) in enumerate(samples.tolist()):
            ahead = min(max(index + round(route.lookahead_s / SAMPLE_S), 0), last)
            self.cancelled_ahead = samples[ahead]
            goal, errors = self._goal(Vec(*pos), Vec(*vel), gains, errors)
            yield goal
        for _ in range(_MOST_SETTLING_SAMPLES if route.velocities is None else 0):
            if math.dist(pos, self._get("pos")) < _ARRIVED_M:
                break
            yield self._goal(Vec(*pos), _NO_VELOCITY, gains * [1, 0, 1, 0, 1, 0, 0], errors)[0]
        self.cancelled_ahead = None
        yield _STOP

    def _goal(self, pos: Vec, vel: Vec, gains: Array, before: Array) -> tuple[Goal, Array]:
        """Also returns the errors, in the gains' order: cross-track and its rate, along-track and
        its rate, height and its rate, heading."""
        away = pos - Vec(*self._get("pos").tolist())
        slower = vel - Vec(*self._get("vel").tolist())
        flat, along = Vec(away.x, away.y, 0.0), unit(vel)
        across = unit(flat - along * dot(flat, along))
        turn = math.atan2(vel.y, vel.x) - yaw_of(Quat(*self._get("quat").tolist()))
        errors = np.array(
            [
                *(dot(error, axis) for axis in (across, along) for error in (flat, slower)),
                away.z,
                slower.z,
                math.remainder(turn, math.tau),
            ]
        )
        # ADRL's cross-track rate term subtracts the last along-track one. So does this.
        change = errors - before[[0, 3, 2, 3, 4, 5, 6]]
        *pushes, yaw_rate = (gains[0] * errors + gains[1] * change).tolist()
        goal = vel + across * sum(pushes[0:2]) + along * sum(pushes[2:4])
        return (goal.x, goal.y, vel.z + sum(pushes[4:6]), yaw_rate), errors
