"""The settings of the policy-gradient trainer."""

import math
from dataclasses import dataclass, replace

from offline.training.rl import ranks
from offline.training.rl.pathwise import PathwiseSettings


@dataclass(frozen=True)
class Settings:
    """The hyperparameters of policy gradient."""

    iterations: int
    drones: int = 1024
    horizon: int = 32
    """Each drone makes this many decisions in an iteration."""
    epochs: int = 1
    minibatch: int = 2048
    learning_rate: float = 3e-4
    """It falls in a straight line to nothing."""
    discount: float = 0.99
    gae_lambda: float = 0.9
    clip: float = 0.2
    """This is PPO's bound on the probability ratio. An infinite one turns clipping off."""
    critic_widths: tuple[int, ...] = (64, 64)
    """Without any widths there is no critic."""
    critic_learning_rate: float = 2e-3
    privileged_critic: bool = False
    """Whether the critic also sees each drone's hidden conditions and its exploration noise. They
    change a return by far more than one action does."""
    warm_up: int = 10
    """For this many iterations only the critic learns, so that its first guesses spoil nothing."""
    noise: tuple[float, float] = (0.1, 0.1)
    """An actor that does not learn its standard deviation has these at the first and the last
    iteration, in units of full thrust."""
    noise_correlation: float = 0.0
    """This part of one action's noise carries over to the next. Noise that jumps keeps the mixer
    saturated, so the policy would train on a weaker drone than the one that it races."""
    run_length: int | None = None
    """Minibatches are drawn as runs of this many decisions, or else of a whole horizon."""
    pathwise: PathwiseSettings | None = None
    """With these, the pathwise gradient is added to the estimate from the advantages."""

    @property
    def own_drones(self) -> int:
        """The number of drones that this rank flies."""
        share = math.ceil(self.drones / ranks.count())
        return max(share, self.pathwise.own_drones) if self.pathwise else share

    def for_run(self, iterations: int | None, learning_rate: float | None) -> "Settings":
        """Return the settings with the user's choices, where there are any."""
        return replace(
            self,
            iterations=iterations or self.iterations,
            warm_up=min(self.warm_up, (iterations or self.iterations) // 4),
            learning_rate=learning_rate or self.learning_rate,
        )
