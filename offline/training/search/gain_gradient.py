"""Episodic policy gradient on `pd`'s gains: the one trainer, with no critic and no clipping."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from offline.envs.batch_env import DECISION_S
from offline.envs.race_task import FROM_PADS, RaceTask, RewardWeights
from offline.sim.conditions import STANDARD
from offline.training.rl.networks import Actor
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.settings import Settings
from offline.training.search.episodes import RACES_EACH
from offline.training.search.optimisers import POPULATION
from policies.drone import Drone
from policies.observations.catalog import LINE
from tracks.base.arrays import Array
from tracks.track import Track

_REWARD = RewardWeights(crash=-3.0, margin_m=0.1, graze=-0.5)
_TYPICAL_M_S = 10.0


class _Gains(nn.Module):
    """The line follower as a network: a sum of vector features, each times its gain."""

    def __init__(self, start: Array) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.tensor(start, dtype=torch.float32))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.matmul(self.gains, inputs.unflatten(-1, (-1, 3)))


def improve_gains(
    track: Track, start: Array, iterations: int, rng: np.random.Generator, drone: Drone
) -> Iterator[Array]:
    """Yield the gains after each iteration, which is about one lap and one gradient step."""
    drones = POPULATION * RACES_EACH
    horizon = round(track.length_m / _TYPICAL_M_S / DECISION_S)
    settings = Settings(
        iterations,
        drones,
        horizon,
        minibatch=drones * horizon,
        learning_rate=0.03,
        discount=0.97,
        gae_lambda=1.0,
        clip=math.inf,
        critic_widths=(),
        noise=(0.05, 0.02),
        noise_correlation=0.7,
    )
    linear = _Gains(start)
    actor = Actor(LINE, (), learns_variance=False, drone=drone)
    actor.mean = linear
    task = RaceTask([track], drones, _REWARD, STANDARD, FROM_PADS, LINE)
    trainer = Trainer(actor, task, settings, rng)
    for _ in range(iterations):
        trainer.iterate()
        yield linear.gains.detach().numpy().copy()
