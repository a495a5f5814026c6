"""The simulator as a link: any number of drones, in this process, in lock step."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

import numpy as np

from offline.sim.conditions import STANDARD, Conditions
from offline.sim.firmware import VELOCITY
from offline.sim.simulator import Simulator
from policies.controller import Route
from policies.discoveries import Contact
from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_S, STEP_TICKS, STOCK_RATE_GAINS, RateGains
from policies.spline import TRACKER_GAINS
from racer.link import Reading
from tracks.base.arrays import Array
from tracks.courses import Courses


class LocalLink:
    """One drone for each of the courses' rows, under conditions that are drawn from `rng`."""

    def __init__(
        self,
        courses: Courses,
        rng: np.random.Generator,
        drone: Drone = ADRL_DRONE,
        conditions: Conditions = STANDARD,
    ) -> None:
        self.courses = courses._replace(rows=courses.rows.copy())
        conditions.shift_pads(self.courses.rows, rng)
        self.drone = drone
        self.sim = Simulator(self.courses, drone)
        conditions.equip(self.sim, rng)
        self.steps = np.zeros(1, int)  # It is an array, so that a trainer can restore it in place.
        self._goals: dict[int, Iterator[tuple[float, ...]]] = {}

    def repeat_conditions(self, every: int) -> None:
        """Before the start, give drone i the draws of drone i modulo `every`."""
        source = self.sim.everyone % every
        self.courses.rows["pad"] = self.courses.rows["pad"][source]
        for field in ("pos", "anchor", "delay", "thrust_scale", "drag_scale", "wind"):
            self.sim.set(field, self.sim.get(field, source))

    @property
    def time_s(self) -> float:
        """Simulated seconds since the start."""
        return float(self.steps[0] * STEP_S)

    def start(self, rate_gains: RateGains) -> Reading:
        """Set the rate gains, and return the drones as they stand."""
        self.sim.set("kp", rate_gains)
        return self.read()

    def send(self, commands: Array) -> None:
        """Send (N, 4) body rates and throttle, which end any routes."""
        self._goals.clear()
        self.deliver(commands)

    def deliver(self, commands: Array) -> None:
        """Take the commands to the drones. Here nothing stands in their way."""
        self.sim.send(commands)

    def follow(self, routes: Mapping[int, Route]) -> None:
        """Begin these drones' routes, and give every drone on a route its next goal."""
        from offline.sim.spline_tracker import SplineTracker  # SciPy is slow to import.

        for drone, route in routes.items():
            self.sim.field_of(drone, "kp")[:] = STOCK_RATE_GAINS
            tracker = SplineTracker(cache(partial(self.sim.field_of, drone)), TRACKER_GAINS)
            self._goals[drone] = tracker.follow(route)
        for drone, goals in list(self._goals.items()):
            if goal := next(goals, None):
                self.sim.send_goal(drone, VELOCITY, goal)
            else:
                del self._goals[drone]

    def wait(self) -> Reading:
        """Simulate one control period, and return the drones as they are then."""
        self.advance()
        self.steps += 1
        return self.read()

    def contacts(self, reading: Reading) -> list[Contact]:
        """Return the last contact of each drone that the latest reading has as touched."""
        drones = np.flatnonzero(reading.touched)
        points = self.sim.get("contact_point", drones)
        return list(map(Contact, drones.tolist(), points, self.sim.get("contact_normal", drones)))

    def verdict(self, scores: Array) -> Array:
        """Return the scores as they are, since the referee knows the truth here."""
        return scores

    def advance(self) -> None:
        """Run the physics for one control period."""
        self.sim.advance(STEP_TICKS)

    def read(self) -> Reading:
        """Return the drones as they are now."""
        on_route = None
        if self._goals:
            on_route = np.zeros(len(self.sim.everyone), bool)
            on_route[list(self._goals)] = True
        return Reading(self.time_s, self.sim.states(), self.sim.take_contacts(), on_route=on_route)
