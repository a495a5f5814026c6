"""The paper's task: through one gate, from a start region that grows."""

from typing import NamedTuple

import numpy as np

from offline.envs.batch_env import DECISION_S, StepResult
from offline.envs.resets import Starts, random_attitudes
from offline.hjb.problem import clearance_m, relative_agility
from offline.hjb.target import AVOID_COST, Target, arrival_costs
from offline.sim.conditions import STANDARD, Conditions
from policies.controller import View
from policies.drone import ADRL_DRONE, Drone
from policies.observations.catalog import NEXT_GATE
from policies.observations.single_gate import HIGH, LOW, gate_states
from policies.state import STATE
from tracks.base.arrays import Array
from tracks.base.settings import Number
from tracks.courses import COURSE, pack_gates
from tracks.scenery import NO_SCENERY
from tracks.track import Gate

_FIRST_REGION = np.array([0, -3, 0, 0, 5, 0], np.float32)
"""The start region grows from this state, until it is the HJB problem's whole box."""
_GROWTH = 0.05
_GROW_AT_SUCCESS = 0.9
_FULL_BY_PROGRESS = 0.5
"""The region also grows on a schedule, in case success never comes."""
_PAD_SHARE = 0.1
_RACING_SHARE = 0.6
_HARD_SHARE = 1.0
"""This part of the other starts is kept even if the opening seems out of reach from there.
With fewer of them, the policy forgets how to come back to a gate."""
_STRAYED_M = 2.0
_CANDIDATES = 6
_REACTION_S = 0.15
_ADRL_AIMING_M_S2 = np.array([7.0, 3.0])
"""ADRL's drone can correct its aim with these accelerations, sideways and vertically."""


class GateReward(NamedTuple):
    """What each part of an episode at one gate is worth. The defaults are the paper's.

    Attributes:
        gate: The reward for crossing in the target set. Round it, the terminal cost is taken off.
        crash: The reward for a contact, for missing the opening, or for straying from the box.
        per_second: The reward for each second.
        target: It is more lenient than the HJB problem's, or else aiming would count for far more
            than time.
    """

    gate: Number = 5.0
    crash: Number = -5.0
    per_second: Number = -1.0
    target: Target = Target(0.25, 2.0, (4.0, 13.0, 1.0), 0.25)


PAPER_REWARD = GateReward()


def start_region(size: float) -> tuple[Array, Array]:
    """Return the lower and upper bounds on x, y, z, vx, vy and vz. Size 1 is the whole box."""
    low, high = _FIRST_REGION + size * (np.array([LOW, HIGH]) - _FIRST_REGION)
    return low, high


def _as_after_a_gate(draws: Array, farthest_y: float, rng: np.random.Generator) -> Array:
    """Return the draws as most legs begin: far out, nearly level, fast, and roughly on course."""
    x = draws[:, 0]
    y = farthest_y * rng.uniform(0.5, 1, len(draws))
    course = np.arctan2(-x, -y) + rng.uniform(-0.45, 0.45, len(draws))
    vx, vy = rng.uniform(6, 14, len(draws)) * np.array([np.sin(course), np.cos(course)])
    return np.column_stack([x, y, draws[:, 2] / 4, vx, vy, draws[:, 5] / 4])


def _has_time_to_aim(states: Array, aiming_m_s2: Array) -> Array:
    """Return whether the opening is within reach from each state.

    From much of the box it is not, and the −5 of such starts drowns the hundredths of a second
    that the policy should be learning from.
    """
    distance = -states[:, 1]
    speed = np.maximum(states[:, 4], 2)
    time_s = np.maximum(distance / speed - _REACTION_S, 0)[:, None]
    miss = np.abs(states[:, [0, 2]] + states[:, [3, 5]] * (time_s + _REACTION_S))
    reachable = (miss < 0.3 + aiming_m_s2 * time_s**2 / 2).all(axis=1)
    in_cone = np.hypot(states[:, 0], states[:, 2]) < 0.3 + 0.8 * distance
    feasible: Array = reachable & in_cone
    return feasible


class GateTask:
    """Episodes of one gate each. The terminal cost has the same form as the HJB problem's."""

    observation = NEXT_GATE
    limit_s = 5.0

    def __init__(
        self,
        drone: Drone = ADRL_DRONE,
        weights: GateReward = PAPER_REWARD,
        conditions: Conditions = STANDARD,
    ) -> None:
        self.conditions = conditions
        self._weights = weights
        self.gates = pack_gates([Gate((0, 0, 0))])  # The world is then the gate's frame.
        self.scenery = NO_SCENERY
        self._drone = drone
        self._aiming_m_s2 = _ADRL_AIMING_M_S2 * relative_agility(drone)
        self._size = np.array([2 * _GROWTH])
        self.state = [self._size]

    @property
    def region(self) -> tuple[Array, Array]:
        """The present bounds of the start region."""
        return start_region(self._size[0])

    def starts(self, rng: np.random.Generator, count: int) -> Starts:
        """Draw starts in the region, preferring those from which the opening can be reached."""
        draws = rng.uniform(*self.region, (_CANDIDATES * count, 6))
        racing = rng.random(len(draws)) < _RACING_SHARE
        draws[racing] = _as_after_a_gate(draws[racing], self.region[0][1], rng)
        feasible = _has_time_to_aim(draws, self._aiming_m_s2)
        feasible |= ~racing & (rng.random(len(draws)) < _HARD_SHARE)
        draws = draws[np.argsort(~feasible, kind="stable")[:count]]
        landed = rng.random(count) < _PAD_SHARE
        states = np.zeros(count, STATE)
        states["pos"] = draws[:, :3]
        states["vel"] = draws[:, 3:] * ~landed[:, None]
        states["quat"] = random_attitudes(rng, count, np.where(landed, 0, 0.7))

        courses = np.zeros(count, COURSE)
        courses["count"] = 1
        courses["ceiling"] = -np.inf
        # The policy cannot see the floor, so it must learn not to trade height for speed.
        over_floor_m = rng.uniform(0.45, 2, count) + (self._drone.radius - ADRL_DRONE.radius)
        courses["floor"] = np.maximum(draws[:, 2], 0.7) + over_floor_m
        courses["pad"] = np.where(landed[:, None], states["pos"], 100)
        return Starts(courses, states, np.zeros(count, int), landed)

    def reward(self, before: View, after: View, scores: Array) -> StepResult:
        """Charge for the time, and end the episode at the gate's plane, a contact or a stray."""
        weights = self._weights
        old = gate_states(before)
        new = gate_states(after)
        crossed = new[:, 1] >= 0
        share = np.where(crossed, old[:, 1] / np.minimum(old[:, 1] - new[:, 1], -1e-6), 1)
        at_plane = old + share[:, None] * (new - old)
        strayed = ((new < LOW - _STRAYED_M) | (new > HIGH + _STRAYED_M))[:, :3].any(axis=1)
        lost = strayed | (scores["collisions"] > 0)
        cost = arrival_costs(weights.target, clearance_m(self._drone), at_plane)
        cost[lost] = AVOID_COST
        ended = crossed | lost
        failed = cost >= AVOID_COST
        final = np.where(failed, np.float32(weights.crash), weights.gate - cost)
        reward = final * ended + weights.per_second * DECISION_S * share
        return StepResult(reward, ended & ~failed, ended & failed)

    def update_curriculum(self, success_rate: float, progress: float) -> None:
        """Grow the start region if most episodes succeed, or if it has fallen behind schedule."""
        earned = self._size[0] + _GROWTH * (success_rate >= _GROW_AT_SUCCESS)
        self._size[0] = min(max(earned, progress / _FULL_BY_PROGRESS), 1)
