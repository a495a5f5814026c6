"""How episodes begin."""

from typing import NamedTuple

import numpy as np

from offline.sim.block import ROTOR_FIELDS
from offline.sim.conditions import Conditions
from offline.sim.link import LocalLink
from offline.sim.simulator import Simulator
from policies.firmware import RateGains
from racer.link import Reading
from racer.referee import Referee
from tracks.base.arrays import Array
from tracks.courses import COURSE


class Starts(NamedTuple):
    """The beginnings of n episodes.

    Attributes:
        courses: `COURSE`s over the task's gates.
        states: The drones' `STATE`s.
        next_gate: The gate to pass first, counted from the course's first gate.
        landed: Whether each drone stands on its pad.
    """

    courses: Array
    states: Array
    next_gate: Array
    landed: Array


class ResetPool:
    """Drones that wait, ready to start an episode.

    Drawing a few starts at each step would cost more than flying all the other drones.
    """

    def __init__(self, link: LocalLink, count: int, rate_gains: RateGains) -> None:
        courses = link.courses._replace(rows=np.zeros(count, COURSE))
        self.sim = Simulator(courses, link.drone)
        self.used = np.array([count])
        self.sim.set("kp", rate_gains)
        self.referee = Referee(courses, Reading(0.0, self.sim.states(), np.zeros(count, bool)))

    def fill(self, starts: Starts, conditions: Conditions, rng: np.random.Generator) -> None:
        """Replace every waiting drone by a new start, under newly drawn conditions."""
        sim = self.sim
        sim.courses.rows[:] = starts.courses
        self.used[0] = 0
        put_in_flight(sim, starts.states, starts.landed)
        conditions.equip(sim, rng)
        self.referee.restart(starts.states, 0.0, starts.next_gate)


def put_in_flight(sim: Simulator, states: Array, landed: Array) -> None:
    """Place every drone. Those that are not `landed` have their rotors turning as in a hover."""
    sim.place(sim.everyone, states, landed)
    hover = sim.drone.weight / sim.drone.max_thrust
    for field in ROTOR_FIELDS:
        sim.set(field, hover, sim.everyone[~landed])
    sim.send(np.outer(~landed, [0, 0, 0, hover]).astype(np.float32))


def random_attitudes(rng: np.random.Generator, count: int, max_tilt: Array) -> Array:
    """Draw (count, 4) quaternions with any heading, tilted any way by up to `max_tilt` radians."""
    half_yaw, direction = rng.uniform(0, 2 * np.pi, (2, count))
    half_tilt = rng.uniform(0, max_tilt / 2, count)
    upright = np.cos(half_tilt)
    tilted = np.sin(half_tilt)
    return np.column_stack(
        [
            upright * np.cos(half_yaw),
            tilted * np.cos(direction),
            tilted * np.sin(direction),
            upright * np.sin(half_yaw),
        ]
    )
