"""A trained network as a policy. It flies its mean action, with NumPy alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from policies.controller import View
from policies.observations.catalog import DECISION_STEPS, Observation, to_thrust
from tracks.base.arrays import Array


@dataclass(frozen=True)
class NetworkPolicy:
    observation: Observation
    layers: tuple[tuple[Array, Array], ...]
    """Weights (outputs, inputs) and biases. A ReLU follows each layer but the last."""
    period: int = DECISION_STEPS

    @classmethod
    def from_arrays(cls, observation: Observation, arrays: Mapping[str, Array]) -> "NetworkPolicy":
        depths = takewhile(lambda depth: f"mean.{depth}.weight" in arrays, count())
        layers = tuple((arrays[f"mean.{d}.weight"], arrays[f"mean.{d}.bias"]) for d in depths)
        width = observation.size
        for weight, bias in layers:
            if weight.shape != (*bias.shape, width):
                raise ValueError("its layers do not fit together")
            width = len(bias)
        if width != 3:
            raise ValueError("its network does not end in a thrust vector")
        return cls(observation, layers)

    def actions(self, inputs: Array) -> Array:
        *hidden, (last_weight, last_bias) = self.layers
        for weight, bias in hidden:
            inputs = np.maximum(inputs @ weight.T + bias, 0)
        actions: Array = inputs @ last_weight.T + last_bias
        return actions

    def thrust(self, view: View) -> Array:
        return to_thrust(view, self.actions(self.observation.observe(view)))

    def covers(self, view: View) -> Array:
        return self.observation.covers(view)
