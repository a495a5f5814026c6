"""The simulator as a link: any number of drones, in this process, in lock step."""

import numpy as np

from offline.sim.conditions import STANDARD, Conditions
from offline.sim.simulator import Simulator
from policies.attitude import STEP_S, STEP_TICKS
from policies.drone import ADRL_DRONE, Drone
from racer.link import Reading
from tracks.courses import Courses
from tracks.jit import Array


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
        self.sim = Simulator(self.courses, drone)
        conditions.equip(self.sim, self.sim.everyone, drone, rng)
        self.steps = np.zeros(1, int)  # an array, so that a trainer can restore it in place

    @property
    def time_s(self) -> float:
        return float(self.steps[0] * STEP_S)

    def start(self) -> Reading:
        return self.read()

    def step(self, commands: Array) -> Reading:
        self.sim.send(commands)
        self.sim.advance(STEP_TICKS)
        self.steps += 1
        return self.read()

    def read(self) -> Reading:
        contacts = self.sim.blocks["contacts"]
        touched = contacts.ravel()[: len(self.sim.everyone)] > 0
        contacts[:] = 0
        return Reading(self.time_s, self.sim.states(), touched)
