"""The torch side of a network policy, and its passage to and from checkpoint arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from offline.training.rl.precision import suits_bfloat16
from policies.checkpoint import Checkpoint
from policies.drone import ADRL_DRONE, Drone
from policies.network import NetworkPolicy
from policies.observations.catalog import Observation
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.settings import Widths

PAPER_VARIANCE = 0.5
STD_UNIT = 0.12
"""The paper gives its variance no unit. Ours is the square of this part of full thrust."""
_VARIANCE_UNITS = 50


@dataclass(frozen=True)
class Network:
    """The shape of a new policy network.

    Attributes:
        widths: The units in each hidden layer.
    """

    widths: Widths


class Layers(nn.ModuleList):
    """Linear layers with a ReLU between each two. A new one puts out nearly zero."""

    def __init__(self, *widths: int) -> None:
        layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
        for layer in layers:
            nn.init.orthogonal_(layer.weight, 0.01 if layer is layers[-1] else 2**0.5)
            nn.init.zeros_(layer.bias)
        super().__init__(layers)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the last layer's outputs, to which no activation is applied."""
        *hidden, last = self
        with torch.autocast("cpu", enabled=suits_bfloat16(next(self.parameters()))):
            for layer in hidden:
                inputs = layer(inputs).relu_()
        outputs: Tensor = last(inputs.float())
        return outputs


class Actor(nn.Module):
    """A Gaussian distribution over the actions of one drone.

    With `learns_variance` it has the paper's sigmoid network for the variance. Without, its
    standard deviation is `noise_std`, which the trainer sets.
    """

    def __init__(
        self,
        observation: Observation,
        widths: Sequence[int],
        learns_variance: bool,
        drone: Drone = ADRL_DRONE,
    ) -> None:
        super().__init__()
        self.observation = observation
        self.drone = drone
        self.mean: nn.Module = Layers(observation.size, *widths, 3)
        self.noise_std = 0.1
        self.variance: nn.Module | None = None
        if learns_variance:
            self.variance = nn.Sequential(
                nn.Linear(observation.size, _VARIANCE_UNITS),
                nn.Sigmoid(),
                nn.Linear(_VARIANCE_UNITS, 3),
                nn.Sigmoid(),
            )

    @classmethod
    def from_checkpoint(
        cls, start: Checkpoint, accepted: Sequence[Observation], drone: Drone
    ) -> "Actor":
        """Return a checkpoint's network as an actor for `drone`, and refuse any other policy."""
        observation = next(filter(start.is_network_with, accepted), None)
        if observation is None:
            names = " or ".join(each.name for each in accepted)
            raise InputError(
                f"This stage starts from a network that observes {names}, not from "
                f"{start.header.stage}. Check --init."
            )
        hidden = NetworkPolicy.from_arrays(observation, start.arrays).layers[:-1]
        widths = [len(bias) for _, bias in hidden]
        actor = cls(observation, widths, "variance.0.bias" in start.arrays, drone)
        actor.load_state_dict({name: torch.tensor(array) for name, array in start.arrays.items()})
        return actor

    def arrays(self) -> dict[str, Array]:
        """Return a copy of the weights, as a checkpoint holds them."""
        return {name: tensor.numpy().copy() for name, tensor in self.state_dict().items()}

    def policy(self) -> NetworkPolicy:
        """Return a policy that flies the present mean action, without torch."""
        return NetworkPolicy.from_arrays(self.observation, self.arrays(), self.drone)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the actions' mean and standard deviation, in units of full thrust."""
        if self.variance is None:
            return self.mean(inputs), torch.full((3,), self.noise_std)
        return self.mean(inputs), self.variance(inputs).sqrt() * STD_UNIT
