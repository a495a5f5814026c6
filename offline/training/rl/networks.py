"""The torch side of a network policy, and its passage to and from checkpoint arrays."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from policies.drone import ADRL_DRONE, Drone
from policies.network import NetworkPolicy
from policies.observations.catalog import Observation
from tracks.base.arrays import Array

PAPER_WIDTHS = (50, 50, 50, 50)
PAPER_VARIANCE = 0.5
SPREAD_UNIT = 0.12
"""The paper gives its variance no unit. Ours is the square of this part of full thrust."""
_VARIANCE_UNITS = 50


class Layers(nn.ModuleList):
    """Linear layers with a ReLU between each two. A new one puts out nearly zero."""

    def __init__(self, *widths: int) -> None:
        layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
        for layer in layers:
            nn.init.orthogonal_(layer.weight, 0.01 if layer is layers[-1] else 2**0.5)
            nn.init.zeros_(layer.bias)
        super().__init__(layers)

    def forward(self, inputs: Tensor) -> Tensor:
        *hidden, last = self
        for layer in hidden:
            inputs = layer(inputs).relu_()
        outputs: Tensor = last(inputs)
        return outputs


class Actor(nn.Module):
    """A Gaussian over actions. With `learns_variance` it has the paper's sigmoid network for the
    variance; without, its spread is `noise`, which the trainer sets."""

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
        self.noise = 0.1
        self.variance: nn.Module | None = None
        if learns_variance:
            hidden = nn.Linear(observation.size, _VARIANCE_UNITS), nn.Sigmoid()
            self.variance = nn.Sequential(*hidden, nn.Linear(_VARIANCE_UNITS, 3), nn.Sigmoid())

    @classmethod
    def from_arrays(cls, observation: Observation, arrays: Mapping[str, Array]) -> "Actor":
        hidden = NetworkPolicy.from_arrays(observation, arrays).layers[:-1]
        actor = cls(observation, [len(bias) for _, bias in hidden], "variance.0.bias" in arrays)
        actor.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return actor

    def arrays(self) -> dict[str, Array]:
        return {name: tensor.numpy().copy() for name, tensor in self.state_dict().items()}

    def policy(self) -> NetworkPolicy:
        return NetworkPolicy.from_arrays(self.observation, self.arrays(), self.drone)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and standard deviation, in units of full thrust."""
        if self.variance is None:
            return self.mean(inputs), torch.full((3,), self.noise)
        return self.mean(inputs), self.variance(inputs).sqrt() * SPREAD_UNIT
