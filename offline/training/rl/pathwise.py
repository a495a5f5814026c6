"""The pathwise policy gradient: how each action changes the race's smooth cost.

One decision changes a lap by milliseconds, and PPO's estimate of that drowns in the noise of rare
crashes. Here it is computed, by carrying the cost's slopes back through the linearised flight and
the policy's own feedback. That is Pontryagin's costate, and SVG(∞) in Heess et al. (2015).
It cannot see a gate that is missed or a better way round one, so PPO's estimate is kept beside it.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch

from offline.envs.batch_env import BatchEnv, Outcome
from offline.envs.linearisation import ACTION, COMMAND, POS, Linearisation, feedback_gains
from offline.envs.race_cost import SLOPES, Prices, cost_slopes
from offline.sim.block import LANES
from offline.training.rl import ranks
from offline.training.rl.networks import Actor
from policies.state import AT_REST_M_S
from tracks.base.arrays import Array
from tracks.base.jit import f32, kernel
from tracks.base.settings import Count, NonNegative, Positive
from tracks.base.vectors import as_vec, norm

_SHORT_SIGHTED_DECISIONS = 36
"""An action this near the end of what was flown is left out, since what it leads to is unknown."""


@dataclass(frozen=True)
class PathwiseSettings:
    """The settings of the pathwise gradient.

    Attributes:
        drones: The pathwise gradient is computed for so many of the trainer's drones, as it
            triples their work.
        weight: A second of mean cost counts as much as this in PPO's normalised advantages.
        prices: What passing close to things costs.
        steepest_s: The gradient for each unit of action is cut to this. It can grow without bound
            where a flight is unstable.
    """

    drones: Count
    weight: NonNegative
    prices: Prices
    steepest_s: Positive

    @property
    def own_drones(self) -> int:
        """The number of those drones that this rank flies, in whole blocks of the simulator."""
        return LANES * math.ceil(self.drones / ranks.count() / LANES)


class Pathwise:
    """It follows an environment's first drones for a horizon, and then gives their gradients."""

    def __init__(
        self, actor: Actor, env: BatchEnv, settings: PathwiseSettings, horizon: int
    ) -> None:
        self.count = settings.own_drones
        self._actor = actor
        self._env = env
        self.settings = settings
        self._linearisation = Linearisation(env.link, self.count)
        shape = (horizon, self.count)
        self._gains = np.empty((*shape, COMMAND, 3), np.float32)
        self._flight = np.empty((*shape, ACTION + 3, ACTION), np.float32)
        self._costs = np.empty(shape, SLOPES)
        self._ended = np.empty(shape, bool)
        self._truncated = np.empty(shape, bool)

    def step(self, t: int, inputs: Array, actions: Array) -> Outcome:
        """Step the environment, whose last observation gave `inputs`, as decision number `t`."""
        own = slice(self.count)
        view = self._env.view.take(np.arange(self.count))
        observation = self._actor.observation
        self._gains[t] = feedback_gains(view, observation, inputs[own], self._by_input(inputs[own]))
        ends, self._flight[t] = self._linearisation.step(view, actions[own], observation)
        # A pad stops whatever motion came before, and any nudge would read as a take-off.
        is_standing = np.linalg.norm(view.states["vel"], axis=1) < AT_REST_M_S
        self._flight[t, is_standing, :ACTION] = 0
        self._gains[t, is_standing] = 0
        outcome = self._env.step(actions)
        failed = outcome.result.failed[own]
        self._costs[t] = cost_slopes(self.settings.prices, view, ends, failed)
        self._ended[t] = failed | outcome.result.succeeded[own]
        self._truncated[t] = outcome.truncated[own]
        return outcome

    def gradients(self) -> Array:
        """Return the (drones, horizon, 3) change of the cost with each action, in seconds."""
        return _carry_back(
            self._flight,
            self._gains,
            self._costs,
            self._ended,
            self._truncated,
            self.settings.steepest_s,
        )

    @torch.enable_grad()
    def _by_input(self, inputs: Array) -> Array:
        """Return the (3, n, size) change of the mean action with each input."""
        leaf = torch.from_numpy(inputs).requires_grad_()
        totals = self._actor(leaf)[0].sum(dim=0)
        return np.stack([torch.autograd.grad(one, leaf, retain_graph=True)[0] for one in totals])


@kernel
def _carry_back(
    flight: Array, gains: Array, costs: Array, ended: Array, truncated: Array, steepest_s: float
) -> Array:
    horizon, count = ended.shape
    gradients = np.zeros((count, horizon, 3), np.float32)
    costate = np.zeros(ACTION, np.float32)
    earlier = np.zeros(ACTION + 3, np.float32)
    for i in range(count):
        useful_before = 0
        is_timed = False
        for t in range(horizon - 1, -1, -1):
            cost = costs[t, i]
            if ended[t, i] or truncated[t, i] or t == horizon - 1:
                costate[:] = 0
                is_timed = ended[t, i] and norm(as_vec(cost.clock)) == 0
                useful_before = horizon if ended[t, i] else 0
            # A lead carries on along a flight, so the clock is read once, as late as can be.
            reads_clock = not is_timed and norm(as_vec(cost.clock)) > 0
            if reads_clock:
                is_timed = True
                useful_before = max(useful_before, t - _SHORT_SIGHTED_DECISIONS)
            for axis in range(3):
                costate[POS + axis] += cost.end[axis] + reads_clock * cost.clock[axis]

            for part in range(ACTION + 3):
                earlier[part] = 0
                for later_part in range(ACTION):
                    earlier[part] += flight[t, i, part, later_part] * costate[later_part]
            by_action = earlier[ACTION:]
            for axis in range(3):
                earlier[POS + axis] += cost.start[axis]
                for part in range(COMMAND):
                    earlier[part] += gains[t, i, part, axis] * by_action[axis]
            cut = f32(steepest_s) / max(norm(as_vec(by_action)), f32(steepest_s))
            for part in range(ACTION):
                costate[part] = earlier[part] * cut
            for axis in range(3):
                gradients[i, t, axis] = by_action[axis] * cut * (t < useful_before)
    return gradients
