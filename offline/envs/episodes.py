"""Whole races from the pad, for agents from elsewhere. A decision is one call of compiled code.

`BatchEnv.step` serves any task and link, and so calls each kernel from Python. For one drone those
calls cost ten times as much as the flight, so here a kernel makes them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from offline.envs.batch_env import DECISION_S, BatchEnv
from offline.envs.race_task import RaceTask, RewardWeights, race_rewards
from offline.sim.block import LANES, read, read_quat
from offline.sim.simulator import fly_step
from policies.agent import scaled_actions
from policies.control.attitude import attitude_command
from policies.controller import View
from policies.drone import PARAMETERS, Drone
from policies.firmware import STEP_S
from policies.observations.actions import DECISION_STEPS, to_thrust
from policies.observations.lanes import StateLane, as_numbers
from policies.state import STATE, on_pads
from racer.referee import judge_flight, unclean
from tracks.base.arrays import Array, Record, read_only
from tracks.base.jit import kernel
from tracks.base.vectors import Vec, put

_RULES = np.dtype(
    [
        ("drone", PARAMETERS),
        ("weights", [(name, "f4") for name in RewardWeights._fields]),
        ("in_leg_axes", "?"),
        ("holds_rates", "?"),
        ("most_decisions", "i8"),
        ("most_without_gate", "i8"),
    ],
    align=True,
)
"""What stays the same from one decision to the next. One array is quicker to pass than many."""
_EPISODE = np.dtype([("began_s", "f8"), ("decisions", "i8"), ("without_gate", "i8")])
"""This is when a drone's episode began, and its decisions since then and since its last gate."""


class _Sight(NamedTuple):
    """These are the parts of a `View` that kernels read. A kernel cannot make a whole one."""

    states: Array
    gates: Array
    courses: Array
    next_gate: Array
    drone: Record
    scenery: Array


class Decision(NamedTuple):
    """What one decision earned each of N drones, and which episodes it ended."""

    reward: Array
    terminated: Array
    truncated: Array
    over: Array
    """These are the numbers of the drones whose episodes are terminated or truncated."""


class Observed(NamedTuple):
    """What N drones see, and how their episodes stand.

    Attributes:
        obs: The (N, size) inputs of the task's observation.
        state: The (N, 13) positions, velocities, quaternions and body rates.
        gate: The number of gates that each has behind it, which is the index of its next.
        time_s: The simulated seconds since each episode began.
        track: The index of each episode's track among the task's.
    """

    obs: Array
    state: Array
    gate: Array
    time_s: Array
    track: Array


class Episodes:
    """N drones that each race one of the tracks. Whoever calls `step` restarts those that are over.

    An episode is terminated at the finish, a contact or a skipped gate. It is truncated after
    `RaceTask.limit_s` without a gate, or after `most_decisions`.
    """

    def __init__(
        self, task: RaceTask, drone: Drone, most_decisions: int, rng: np.random.Generator
    ) -> None:
        self.rng = rng
        self.everyone = np.arange(task.drones)
        self._env = BatchEnv(task, task.drones, rng, drone)
        self.courses = self._env.link.courses
        self._episodes = np.zeros(task.drones, _EPISODE)
        self._observation = task.observation
        # A track that is listed again shares its gates, and goes by its first index.
        first_gates, indices = np.unique(task.courses["first"], return_index=True)
        self._track_by_first_gate = np.zeros(len(task.gates), int)
        self._track_by_first_gate[first_gates] = indices
        self._tracks = np.zeros(task.drones, int)
        self._states = np.zeros(task.drones, STATE)
        self._note_starts(self.everyone)
        self._drone = drone.parameters()
        rules = (
            self._drone,
            tuple(task.weights),
            task.observation.in_leg_axes,
            task.observation.holds_rates,
            most_decisions,
            math.ceil(task.limit_s / DECISION_S),
        )
        self._rules = np.array([rules], _RULES)

    def step(self, actions: Array) -> Decision:
        """Fly one decision, given an agent's (N, 3) or (N, 4) float32 actions."""
        link = self._env.link
        scores = self._env.referee.scores
        self._states, *decision = _decide(
            self._rules,
            link.sim.blocks,
            *self.courses,
            scores,
            self._episodes,
            link.steps,
            self._states,
            actions,
        )
        return Decision(*decision)

    def restart(self, drones: Array) -> None:
        """Begin new episodes for the drones with these numbers."""
        self._env.restart(drones)
        self._episodes[drones] = (self._env.link.time_s, 0, 0)
        self._note_starts(drones)

    def observe(self) -> Observed:
        """Return what the drones see now."""
        gates, courses, scenery = self.courses
        scores = self._env.referee.scores
        next_gate, state, gate, time_s = _progress(self._states, courses, scores, self._episodes)
        view = View(
            self._states,
            read_only(gates),
            read_only(courses),
            next_gate,
            self._drone,
            scenery=read_only(scenery),
        )
        return Observed(self._observation.observe(view), state, gate, time_s, self._tracks.copy())

    @property
    def states(self) -> Array:
        """The drones' `STATE`s, which are not to be changed."""
        return self._states

    def _note_starts(self, drones: Array) -> None:
        courses = self.courses.rows[drones]
        self._states[drones] = on_pads(courses)
        self._tracks[drones] = self._track_by_first_gate[courses["first"]]

    def finishes(self) -> tuple[Array, Array]:
        """Return whether each drone has finished cleanly, and its lap time if so, or else zero."""
        referee = self._env.referee
        is_success = referee.finished & ~unclean(referee.scores)
        return is_success, (referee.scores["gate_s"] - self._episodes["began_s"]) * is_success


@kernel
def _progress(
    states: Array, courses: Array, scores: Array, episodes: Array
) -> tuple[Array, Array, Array, Array]:
    """Return the next gates for a view, and then the `state`, `gate` and `time_s` of `Observed`."""
    gate = np.empty(len(states), np.int64)
    time_s = np.empty(len(states))
    for i in range(len(states)):
        gate[i] = scores[i].next_gate
        time_s[i] = episodes[i].decisions * DECISION_S
    return _next_gates(courses, scores), as_numbers(states).copy(), gate, time_s


@kernel
def _next_gates(courses: Array, scores: Array) -> Array:
    """Return each drone's next gate as a view has it. One that has finished keeps its last."""
    next_gate = np.empty(len(courses), np.int32)
    for i, course in enumerate(courses):
        next_gate[i] = course.first + min(scores[i].next_gate, course.count - 1)
    return next_gate


@kernel
def _steer(blocks: Array, thrust: Array, max_thrust: float) -> Array:
    """Run the attitude loop on the simulator's own lanes, where it vectorises."""
    commands = np.empty((len(thrust), 4), np.float32)
    for index, block in enumerate(blocks):
        wanted = thrust[index * LANES :].ravel()
        given = commands[index * LANES :].ravel()
        for i in range(min(len(wanted) // 3, LANES)):
            quat = read_quat(block.quat, i)
            state = StateLane(read(block.pos, i), read(block.vel, i), quat, read(block.rates, i))
            own = Vec(wanted[3 * i], wanted[3 * i + 1], wanted[3 * i + 2])
            rates, throttle = attitude_command(state, own, 0.0, max_thrust)
            put(given, rates, 4 * i)
            given[4 * i + 3] = throttle
    return commands


@kernel
def _decide(
    all_rules: Array,
    blocks: Array,
    gates: Array,
    courses: Array,
    scenery: Array,
    scores: Array,
    episodes: Array,
    steps: Array,
    states: Array,
    actions: Array,
) -> tuple[Array, Array, Array, Array, Array]:
    """Fly one decision, and return the new `STATE`s and then the parts of a `Decision`."""
    rules = all_rules[0]
    drone = rules.drone
    before: Any = _Sight(states, gates, courses, _next_gates(courses, scores), drone, scenery)
    commands = scaled_actions(actions)
    is_thrust = actions.shape[1] == 3
    thrust = to_thrust(before, commands, rules.in_leg_axes) if is_thrust else commands
    for step in range(DECISION_STEPS):
        if is_thrust and (step == 0 or not rules.holds_rates):
            commands = _steer(blocks, thrust, drone.max_thrust)
        states, touched = fly_step(blocks, gates, courses, scenery, drone, commands)
        steps[0] += 1
        judge_flight(scores, gates, courses, steps[0] * STEP_S, states, touched)

    after: Any = _Sight(states, gates, courses, _next_gates(courses, scores), drone, scenery)
    reward, finished, failed = race_rewards(rules.weights, 1.0, before, after, scores)
    terminated = finished | failed
    truncated = np.empty_like(terminated)
    for i, episode in enumerate(episodes):
        episode.decisions += 1
        episode.without_gate += 1
        episode.without_gate *= after.next_gate[i] == before.next_gate[i]
        is_stuck = episode.without_gate >= rules.most_without_gate and not terminated[i]
        truncated[i] = is_stuck or episode.decisions >= rules.most_decisions
    return states, reward, terminated, truncated, np.flatnonzero(terminated | truncated)
