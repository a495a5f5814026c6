"""The paper's task: through one gate, from a start region that grows."""

import numpy as np

from offline.envs.batch_env import DECISION_S, StepResult
from offline.envs.resets import Starts, random_attitudes
from offline.hjb.problem import AVOID_COST, Target
from offline.sim.conditions import STANDARD
from policies.controller import View
from policies.observations.catalog import NEXT_GATE
from policies.observations.single_gate import HIGH, LOW, gate_states
from policies.state import STATE
from tracks.base.arrays import Array
from tracks.courses import COURSE, pack_gates
from tracks.track import Gate

_FIRST_REGION = np.array([0, -3, 0, 0, 5, 0], np.float32)
"""The state from which the start region grows, until it is the HJB problem's whole box."""
_GROWTH = 0.05
_GROW_AT_SUCCESS = 0.9
_FULL_BY_PROGRESS = 0.5
"""The region also grows on a schedule, in case success never comes."""
_PAD_SHARE = 0.1
_RACING_SHARE = 0.6
_STRAYED_M = 2.0
_CANDIDATES = 6
_REACTION_S = 0.15
_AIMING_M_S2 = np.array([7.0, 3.0])
"""Sideways and vertically."""


def start_region(size: float) -> tuple[Array, Array]:
    """Lower and upper bounds on x, y, z, vx, vy, vz. At size 1 they are the whole box."""
    low, high = _FIRST_REGION + size * (np.array([LOW, HIGH]) - _FIRST_REGION)
    return low, high


def _as_after_a_gate(draws: Array, farthest_y: float, rng: np.random.Generator) -> Array:
    """Most legs begin far out, nearly level, fast, and headed roughly for the gate."""
    x, y = draws[:, 0], farthest_y * rng.uniform(0.5, 1, len(draws))
    course = np.arctan2(-x, -y) + rng.uniform(-0.45, 0.45, len(draws))
    vx, vy = rng.uniform(6, 12, len(draws)) * np.array([np.sin(course), np.cos(course)])
    return np.column_stack([x, y, draws[:, 2] / 4, vx, vy, draws[:, 5] / 4])


def _has_time_to_aim(states: Array) -> Array:
    """Whether the opening is within reach. From much of the box it is not, and the −5 of such
    starts drowns the hundredths of a second that the policy should be learning from."""
    distance, speed = -states[:, 1], np.maximum(states[:, 4], 2)
    time_s = np.maximum(distance / speed - _REACTION_S, 0)[:, None]
    miss = np.abs(states[:, [0, 2]] + states[:, [3, 5]] * (time_s + _REACTION_S))
    reachable = (miss < 0.3 + _AIMING_M_S2 * time_s**2 / 2).all(axis=1)
    in_cone = np.hypot(states[:, 0], states[:, 2]) < 0.3 + 0.8 * distance
    feasible: Array = reachable & in_cone
    return feasible


class GateTask:
    """The reward is the paper's: +5 in the target set, −5 in the avoid set, −Δt meanwhile.
    The sets are the HJB problem's, so the final reward is 5 less its terminal cost."""

    observation = NEXT_GATE
    conditions = STANDARD
    limit_s = 5.0

    def __init__(self) -> None:
        self.gates = pack_gates([Gate((0, 0, 0))])  # so the world is the gate's frame
        self._size = np.array([2 * _GROWTH])
        self.memory = [self._size]
        self._target = Target()

    @property
    def region(self) -> tuple[Array, Array]:
        return start_region(self._size[0])

    def starts(self, rng: np.random.Generator, count: int) -> Starts:
        draws = rng.uniform(*self.region, (_CANDIDATES * count, 6))
        racing = rng.random(len(draws)) < _RACING_SHARE
        draws[racing] = _as_after_a_gate(draws[racing], self.region[0][1], rng)
        draws = draws[np.argsort(~_has_time_to_aim(draws), kind="stable")[:count]]
        landed = rng.random(count) < _PAD_SHARE
        states = np.zeros(count, STATE)
        states["pos"], states["vel"] = draws[:, :3], draws[:, 3:] * ~landed[:, None]
        states["quat"] = random_attitudes(rng, count, np.where(landed, 0, 0.7))

        courses = np.zeros(count, COURSE)
        courses["count"], courses["ceiling"] = 1, -np.inf
        # The policy cannot see the floor, so it must learn not to trade height for speed.
        courses["floor"] = np.maximum(draws[:, 2], 0.7) + rng.uniform(0.45, 2, count)
        courses["pad"] = np.where(landed[:, None], states["pos"], 100)
        return Starts(courses, states, np.zeros(count, int), landed)

    def judge(self, before: View, after: View, scores: Array) -> StepResult:
        old, new = gate_states(before), gate_states(after)
        crossed = new[:, 1] >= 0
        share = np.where(crossed, old[:, 1] / np.minimum(old[:, 1] - new[:, 1], -1e-6), 1)
        x, _, z, vx, vy, vz = (old + share[:, None] * (new - old)).T
        strayed = ((new < LOW - _STRAYED_M) | (new > HIGH + _STRAYED_M))[:, :3].any(axis=1)
        lost = strayed | (scores["collisions"] > 0)
        cost = np.where(lost, AVOID_COST, self._target.cost(x, z, vx, vy, vz))
        ended, failed = crossed | lost, cost >= AVOID_COST
        reward = np.where(ended, AVOID_COST / 2 - cost, 0) - DECISION_S * share
        return StepResult(reward, ended & ~failed, ended & failed)

    def review(self, success_rate: float, progress: float) -> None:
        earned = self._size[0] + _GROWTH * (success_rate >= _GROW_AT_SUCCESS)
        self._size[0] = min(max(earned, progress / _FULL_BY_PROGRESS), 1)
