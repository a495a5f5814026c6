"""Episodes for reinforcement learning, on the race's own link, attitude loop and referee."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from offline.envs.resets import ResetPool, Starts
from offline.sim.block import LANES, read
from offline.sim.conditions import Conditions
from offline.sim.link import LocalLink
from policies.belief import Belief
from policies.control.attitude import FREE_HEADING, attitude_commands, rate_gains
from policies.controller import View
from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_S, STEP_TICKS
from policies.observations.actions import DECISION_STEPS, action_axes, to_thrust
from policies.observations.axes import into
from policies.observations.catalog import Observation
from racer.referee import Referee
from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.courses import COURSE, Courses

DECISION_S = DECISION_STEPS * STEP_S
HIDDEN_CONDITIONS = 5
_SMALLEST_POOL = 256
Connect = Callable[[Courses, np.random.Generator], LocalLink]
"""It makes the link that the drones fly on."""


class StepResult(NamedTuple):
    """What one decision earned each of N drones, and whether it ended their episodes."""

    reward: Array
    succeeded: Array
    failed: Array


class Task(Protocol):
    """What is to be learned: where episodes start, what they earn and when they end."""

    @property
    def observation(self) -> Observation:
        """What the policy is shown."""

    @property
    def conditions(self) -> Conditions:
        """How one episode's drone differs from the next."""

    @property
    def gates(self) -> Array:
        """The packed gates of all the task's courses."""

    @property
    def scenery(self) -> Array:
        """The trees of all those courses' obstacles."""

    @property
    def limit_s(self) -> float:
        """The time without a gate after which an episode is truncated."""

    state: list[Array]
    """These arrays hold all that the task changes in training, so that a run can be resumed."""

    def starts(self, rng: np.random.Generator, count: int) -> Starts:
        """Draw the beginnings of so many episodes."""

    def reward(self, before: View, after: View, scores: Array) -> StepResult:
        """Return what one decision earned. `scores` are the referee's, since each episode began."""

    def update_curriculum(self, success_rate: float, progress: float) -> None:
        """Move the curriculum on after an iteration, `progress` of the way through training."""


class Outcome(NamedTuple):
    """Everything that came of one step of the environment."""

    result: StepResult
    truncated: Array
    """It marks the episodes that only the time limit ended, whose futures still have a value."""
    over: Array
    """These are the numbers of the drones whose episodes ended, for whatever reason."""
    last_view: View
    """It shows those drones before they were started anew."""


class BatchEnv:
    """N drones, each of which starts a new episode as soon as its last one ends."""

    def __init__(
        self,
        task: Task,
        count: int,
        rng: np.random.Generator,
        drone: Drone = ADRL_DRONE,
        connect: Connect | None = None,
    ) -> None:
        """`drone` is the policy's model. It is also what flies, unless `connect` has another."""
        courses = Courses(task.gates, np.zeros(count, COURSE), task.scenery)
        gains = rate_gains(drone)
        self.task = task
        self.link = connect(courses, rng) if connect else LocalLink(courses, rng, drone)
        self.referee = Referee(self.link.courses, self.link.start(gains))
        self.ages_s = np.zeros(count)
        self._rng = rng
        self._belief = Belief(self.link.courses, drone)  # In training, the belief is the truth.
        self._reset_pool = ResetPool(self.link, max(count, _SMALLEST_POOL), gains)
        self.restart(np.arange(count))
        self.view = self._view_of(self.link.sim.states())
        self.ages_s[:] = rng.uniform(0, task.limit_s, count)  # Otherwise all time out together.

    def observe(self) -> Array:
        """Return the (N, size) inputs of the task's observation."""
        self.view = self._view_of(self.link.sim.states())
        return self.task.observation.observe(self.view)

    def hidden_conditions(self) -> Array:
        """Return how each drone that `observe` last showed differs from its model.

        The (N, `HIDDEN_CONDITIONS`) numbers are of order one. Only a critic may see them.
        """
        return _hidden_conditions(
            self.link.sim.blocks, self.view, self.task.observation.in_leg_axes
        )

    def step(self, actions: Array) -> Outcome:
        """Act on what `observe` last returned, with a network's (N, 3) actions."""
        before = self.view
        states = before.states
        observation = self.task.observation
        thrust = to_thrust(before, actions, observation.in_leg_axes)
        for step in range(DECISION_STEPS):
            if observation.runs_attitude_loop(step):
                commands = attitude_commands(states, thrust, FREE_HEADING, before.drone)
            self.link.send(commands)
            reading = self.link.wait()
            self.referee.judge(reading)
            states = reading.states
        after = self._view_of(states)
        result = self.task.reward(before, after, self.referee.scores)

        self.ages_s += DECISION_S
        self.ages_s *= after.next_gate == before.next_gate
        ended = result.succeeded | result.failed
        truncated = (self.ages_s >= self.task.limit_s) & ~ended
        [over] = (ended | truncated).nonzero()
        outcome = Outcome(result, truncated, over, after.take(over))
        if len(over):
            self.restart(over)
        return outcome

    def state(self) -> list[Array]:
        """Return the arrays that hold everything about the episodes under way and the task."""
        link = self.link
        reset_pool = self._reset_pool
        return [
            link.sim.blocks, link.courses.rows, link.steps, self.referee.scores, self.ages_s,
            reset_pool.sim.blocks, reset_pool.sim.courses.rows,
            reset_pool.referee.scores, reset_pool.used,
            *self.task.state,
        ]  # fmt: skip

    def _view_of(self, states: Array) -> View:
        return self._belief.view(states, self.referee.scores["next_gate"])

    def restart(self, drones: Array) -> None:
        """Begin new episodes for the drones with these numbers."""
        reset_pool = self._reset_pool
        scores = self.referee.scores
        if reset_pool.used[0] + len(drones) > len(reset_pool.sim.everyone):
            starts = self.task.starts(self._rng, len(reset_pool.sim.everyone))
            reset_pool.fill(starts, self.task.conditions, self._rng)
        self.link.sim.copy_from(reset_pool.sim, reset_pool.used[0], drones)
        scores.put(drones, reset_pool.referee.scores[reset_pool.used[0] :])
        scores["seen_s"][drones] = self.link.time_s
        self.ages_s[drones] = 0
        reset_pool.used += len(drones)


@kernel
def _hidden_conditions(blocks: Array, view: View, in_leg_axes: bool) -> Array:
    conditions = np.empty((len(view.states), HIDDEN_CONDITIONS), np.float32)
    for drone, row in enumerate(conditions):
        block = blocks[drone // LANES]
        i = drone % LANES
        wind = into(action_axes(view, drone, in_leg_axes), read(block.wind, i))
        row[0] = 25 * (block.thrust_scale[i] - 1)
        row[1] = 8 * (block.drag_scale[i] - 1)
        row[2] = min(block.delay[i] / STEP_TICKS, 1)
        row[3] = wind.x
        row[4] = wind.y
    return conditions
