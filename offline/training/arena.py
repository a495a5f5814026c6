"""Episodes for reinforcement learning, on the race's own link, attitude loop and referee."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from offline.sim.conditions import Conditions
from offline.sim.link import LocalLink
from offline.sim.simulator import Simulator
from policies.attitude import STEP_S, attitude_commands
from policies.drone import MAX_THRUST_N, WEIGHT_N
from policies.policy import View
from policies.senses import DECISION_STEPS, Senses, to_thrust
from racer.loop import view_of
from racer.referee import Referee
from tracks.courses import COURSE, Courses
from tracks.jit import Array

DECISION_S = DECISION_STEPS * STEP_S
Connect = Callable[[Courses, np.random.Generator], LocalLink]
"""Makes the link that the drones fly on."""


class Starts(NamedTuple):
    courses: Array
    """(n,) `COURSE`s over the task's gates."""
    states: Array
    next_gate: Array
    """Counted from the course's first gate."""
    landed: Array


class Verdict(NamedTuple):
    """(N,) arrays on one decision."""

    reward: Array
    succeeded: Array
    failed: Array


class Task(Protocol):
    """What is to be learned: where episodes start, what they earn and when they end."""

    @property
    def senses(self) -> Senses: ...
    @property
    def conditions(self) -> Conditions: ...
    @property
    def gates(self) -> Array: ...
    @property
    def limit_s(self) -> float:
        """An episode is cut short after this long without a gate."""

    memory: list[Array]
    """Everything that the task changes as training goes, so that a run can be resumed."""

    def starts(self, rng: np.random.Generator, count: int) -> Starts: ...

    def judge(self, before: View, after: View, scores: Array) -> Verdict:
        """`scores` are the referee's, since each episode began."""

    def review(self, success_rate: float, progress: float) -> None:
        """After each iteration, `progress` of the way through training: move the curriculum on."""


class Outcome(NamedTuple):
    verdict: Verdict
    truncated: Array
    """The episodes that only the time limit ended. Their futures still have a value."""
    last_view: View
    """Before any episode was started anew."""


class Arena:
    """N drones, each of which starts a new episode as soon as its last one ends."""

    def __init__(
        self, task: Task, count: int, rng: np.random.Generator, connect: Connect = LocalLink
    ) -> None:
        self.task, self._rng = task, rng
        self.link = connect(Courses(task.gates, np.zeros(count, COURSE)), rng)
        self.referee = Referee(self.link.courses, self.link.start())
        self.ages_s = np.zeros(count)
        self._restart(np.arange(count))
        self.ages_s[:] = rng.uniform(0, task.limit_s, count)  # or all would time out together

    def observe(self) -> Array:
        self._view = view_of(self.link.read(), self.referee)
        return self.task.senses.observe(self._view)

    def step(self, actions: Array) -> Outcome:
        """Act on what `observe` last returned, with a network's actions or (N, 4) rate commands."""
        before = self._view
        thrust, states = (
            to_thrust(before, actions) if actions.shape[1] == 3 else None,
            before.states,
        )
        for _ in range(DECISION_STEPS):
            reading = self.link.step(
                actions if thrust is None else attitude_commands(states, thrust)
            )
            self.referee.judge(reading)
            states = reading.states
        after = view_of(reading, self.referee)
        verdict = self.task.judge(before, after, self.referee.scores)

        self.ages_s = (self.ages_s + DECISION_S) * (after.next_gate == before.next_gate)
        ended = verdict.succeeded | verdict.failed
        truncated = (self.ages_s >= self.task.limit_s) & ~ended
        after = after._replace(courses=after.courses.copy())
        self._restart(np.flatnonzero(ended | truncated))
        return Outcome(verdict, truncated, after)

    def state(self) -> list[Array]:
        """The arrays that hold everything about the episodes under way, and the task's memory."""
        link = self.link
        return [
            link.sim.blocks, link.courses.rows, link.steps, self.referee.scores, self.ages_s,
            *self.task.memory,
        ]  # fmt: skip

    def _restart(self, drones: Array) -> None:
        starts, sim = self.task.starts(self._rng, len(drones)), self.link.sim
        self.link.courses.rows[drones] = starts.courses
        put_in_flight(sim, drones, starts.states, starts.landed)
        self.task.conditions.equip(sim, drones, self.link.drone, self._rng)
        self.referee.restart(drones, starts.states, self.link.time_s, starts.next_gate)
        self.ages_s[drones] = 0


def put_in_flight(sim: Simulator, drones: Array, states: Array, landed: Array) -> None:
    """Those that are not `landed` have their rotors turning as in a hover."""
    sim.place(drones, states, landed)
    hover = np.float32(WEIGHT_N / MAX_THRUST_N)
    for field in ("mixed", "lagged", "acting"):
        sim.set(field, hover, drones[~landed])
    sim.send(np.outer(~landed, [0, 0, 0, hover]).astype(np.float32), drones)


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
