"""The simulator as a link: any number of drones, in this process, in lock step."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from offline.sim.conditions import STANDARD, Conditions
from offline.sim.firmware import VELOCITY
from offline.sim.simulator import Simulator
from policies.control.attitude import STEP_S, STEP_TICKS
from policies.drone import ADRL_DRONE, FIRMWARE_RATE_KP, Drone
from policies.spline import TRACKER_GAINS, Route
from racer.link import Reading
from tracks.base.arrays import Array
from tracks.courses import Courses


class LocalLink:
    """One drone for each of the courses' rows, under conditions drawn from `rng`."""

    def __init__(
        self,
        courses: Courses,
        rng: np.random.Generator,
        drone: Drone = ADRL_DRONE,
        conditions: Conditions = STANDARD,
    ) -> None:
        self.courses = Courses(courses.gates, courses.rows.copy())
        conditions.shift_pads(self.courses.rows, rng)
        self.sim, self.drone = Simulator(self.courses, drone), drone
        conditions.equip(self.sim, drone, rng)
        self.following = np.zeros(len(courses.rows), bool)
        self._goals: dict[int, Iterator[tuple[float, ...]]] = {}
        self.steps = np.zeros(1, int)  # an array, so that a trainer can restore it in place

    def repeat_conditions(self, every: int) -> None:
        """Before the start: give drone i the draws of drone i modulo `every`."""
        source = self.sim.everyone % every
        self.courses.rows["pad"] = self.courses.rows["pad"][source]
        for field in ("pos", "anchor", "delay", "thrust_scale", "drag_scale"):
            self.sim.set(field, self.sim.get(field, source))

    @property
    def time_s(self) -> float:
        return float(self.steps[0] * STEP_S)

    def start(self) -> Reading:
        return self.read()

    def follow(self, drone: int, route: Route) -> None:
        from offline.sim.spline_tracker import SplineTracker  # scipy is slow to import

        self.sim.field_of(drone, "kp")[:] = FIRMWARE_RATE_KP
        tracker = SplineTracker(cache(partial(self.sim.field_of, drone)), TRACKER_GAINS)
        self._goals[drone], self.following[drone] = tracker.follow(route), True

    def send(self, commands: Array | None) -> None:
        if commands is None:
            for drone in np.flatnonzero(self.following).tolist():
                if goal := next(self._goals[drone], None):
                    self.sim.send_goal(drone, VELOCITY, goal)
                self.following[drone] = goal is not None
        else:
            self.sim.send(commands)

    def wait(self) -> Reading:
        self.advance()
        self.steps += 1
        return self.read()

    def verdict(self, scores: Array) -> Array:
        return scores

    def advance(self) -> None:
        self.sim.advance(STEP_TICKS)

    def read(self) -> Reading:
        return Reading(self.time_s, self.sim.states(), self.sim.take_contacts())
