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
from tracks.courses import COURSE, Courses


class Starts(NamedTuple):
    courses: Array
    """(n,) `COURSE`s over the task's gates."""
    states: Array
    next_gate: Array
    """Counted from the course's first gate."""
    landed: Array


class ResetPool:
    """Drones that wait, ready to start an episode. Drawing a few at each step would cost more
    than flying the rest."""

    def __init__(self, link: LocalLink, count: int, rate_gains: RateGains) -> None:
        courses = Courses(link.courses.gates, np.zeros(count, COURSE))
        self.sim, self.used = Simulator(courses, link.drone), np.array([count])
        self.sim.set("kp", rate_gains)
        self.referee = Referee(courses, Reading(0.0, self.sim.states(), np.zeros(count, bool)))

    def fill(self, starts: Starts, conditions: Conditions, rng: np.random.Generator) -> None:
        sim = self.sim
        sim.courses.rows[:], self.used[0] = starts.courses, 0
        put_in_flight(sim, starts.states, starts.landed)
        conditions.equip(sim, rng)
        self.referee.restart(starts.states, 0.0, starts.next_gate)


def put_in_flight(sim: Simulator, states: Array, landed: Array) -> None:
    """Those that are not `landed` have their rotors turning as in a hover."""
    sim.place(sim.everyone, states, landed)
    hover = sim.drone.weight / sim.drone.max_thrust
    for field in ROTOR_FIELDS:
        sim.set(field, hover, sim.everyone[~landed])
    sim.send(np.outer(~landed, [0, 0, 0, hover]).astype(np.float32))


def random_attitudes(rng: np.random.Generator, count: int, max_tilt: Array) -> Array:
    """(count, 4) quaternions with any heading, tilted any way by up to `max_tilt` radians."""
    half_yaw, direction = rng.uniform(0, 2 * np.pi, (2, count))
    half_tilt = rng.uniform(0, max_tilt / 2, count)
    upright, tilted = np.cos(half_tilt), np.sin(half_tilt)
    return np.column_stack(
        [
            upright * np.cos(half_yaw),
            tilted * np.cos(direction),
            tilted * np.sin(direction),
            upright * np.sin(half_yaw),
        ]
    )
