"""The settings of the policy-gradient trainer."""

import math
from dataclasses import dataclass, replace
from typing import Annotated

from msgspec import Meta

from offline.training.rl import ranks
from offline.training.rl.pathwise import PathwiseSettings
from tracks.base.errors import InputError
from tracks.base.settings import Count, CountOrZero, Positive, PositiveShare, Share, Widths

_MOST_DECISIONS = 2**22
"""An iteration of so many decisions takes about 5 GB."""


@dataclass(frozen=True)
class Settings:
    """The hyperparameters of policy gradient.

    Attributes:
        iterations: Each iteration flies one batch, and learns from it.
        drones: So many drones fly at once.
        horizon: Each drone makes this many decisions in an iteration.
        epochs: An iteration goes through its batch this many times.
        minibatch: The number of decisions in a gradient step.
        learning_rate: The actor's rate, which falls in a straight line to nothing.
        discount: The factor on the rewards of each later decision.
        gae_lambda: The lambda of generalised advantage estimation.
        clip: PPO's bound on the probability ratio. A large one turns clipping off.
        critic_widths: The units in the critic's hidden layers. Without any, there is no critic,
            and the next three settings do nothing.
        critic_learning_rate: The critic's rate, which falls to a tenth.
        privileged_critic: Whether the critic also sees each drone's hidden conditions and its
            exploration noise. They change a return by far more than one action does.
        warm_up: For this many iterations only the critic learns, so that its first guesses spoil
            nothing.
        noise: The standard deviation of the actions at the first and the last iteration, in units
            of full thrust.
        noise_correlation: This part of one action's noise carries over to the next. Noise that
            jumps saturates the mixer, so the policy would train on a weaker drone than it races.
        run_length: Minibatches are drawn as runs of this many decisions, or with 0 of a whole
            horizon.
        pathwise: With these, the pathwise gradient is added to the estimate from the advantages.
    """

    iterations: Count
    drones: Count = 1024
    horizon: Annotated[int, Meta(ge=2, le=10_000)] = 32
    epochs: Count = 1
    minibatch: Annotated[int, Meta(ge=1)] = 2048
    learning_rate: PositiveShare = 3e-4
    discount: Share = 0.99
    gae_lambda: Share = 0.9
    clip: Positive = 0.2
    critic_widths: Widths = (64, 64)
    critic_learning_rate: PositiveShare = 2e-3
    privileged_critic: bool = False
    warm_up: CountOrZero = 10
    noise: tuple[PositiveShare, PositiveShare] | None = (0.1, 0.1)
    """It is None for an actor that learns its own."""
    noise_correlation: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    run_length: CountOrZero = 0
    pathwise: PathwiseSettings | None = None

    @property
    def own_drones(self) -> int:
        """The number of drones that this rank flies."""
        share = math.ceil(self.drones / ranks.count())
        return max(share, self.pathwise.own_drones) if self.pathwise else share

    def for_run(self, iterations: int) -> "Settings":
        """Return the settings for a run of this length, with a warm-up that fits into it."""
        return replace(self, iterations=iterations, warm_up=min(self.warm_up, iterations // 4))

    def check(self) -> None:
        """Refuse values that are each in range, but do not go together."""
        run_length = self.run_length or self.horizon
        pathwise_drones = self.pathwise.drones if self.pathwise else 0
        if self.critic_widths and self.warm_up >= self.iterations:
            raise InputError(
                f"With optimiser.warm_up={self.warm_up} and {self.iterations} iterations, the "
                "actor never learns. Give a lower warm_up."
            )
        if self.horizon % run_length or self.minibatch < run_length:
            raise InputError(
                f"A run has {run_length} decisions, by optimiser.run_length or else the horizon. "
                "That must divide optimiser.horizon, and fit into optimiser.minibatch."
            )
        if pathwise_drones > self.drones:
            raise InputError(
                f"optimiser.pathwise.drones is {pathwise_drones}, but only {self.drones} drones "
                "fly. Lower that too."
            )
        if self.drones * self.horizon > _MOST_DECISIONS:
            raise InputError(
                f"optimiser.drones times optimiser.horizon is over the limit of {_MOST_DECISIONS}."
            )
