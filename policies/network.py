"""A trained network as a policy. It flies its mean action, with NumPy alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from policies.control.attitude import FREE_HEADING, attitude_commands
from policies.controller import Command, ThrustPolicy, View, rate_command
from policies.drone import ADRL_DRONE, Drone
from policies.observations.actions import DECISION_STEPS, to_thrust
from policies.observations.catalog import Observation
from tracks.base.arrays import Array


def thrust_command(view: View, thrust: Array, observation: Observation) -> Command:
    """Return (N, 3) thrusts as the command of a network that has this observation."""
    if not observation.holds_rates:
        return Command(thrust)
    return rate_command(attitude_commands(view.states, thrust, FREE_HEADING, view.drone))


@dataclass
class NetworkPolicy(ThrustPolicy):
    """A multilayer perceptron from an observation to thrust."""

    observation: Observation
    layers: tuple[tuple[Array, Array], ...]
    """Each layer has weights (outputs, inputs) and biases. A ReLU follows all but the last."""
    drone: Drone = ADRL_DRONE
    period: int = DECISION_STEPS

    @classmethod
    def from_arrays(
        cls, observation: Observation, arrays: Mapping[str, Array], drone: Drone = ADRL_DRONE
    ) -> "NetworkPolicy":
        """Build the network that a checkpoint's arrays hold, or raise ValueError."""
        depths = takewhile(lambda depth: f"mean.{depth}.weight" in arrays, count())
        layers = tuple((arrays[f"mean.{d}.weight"], arrays[f"mean.{d}.bias"]) for d in depths)
        width = observation.size
        for weight, bias in layers:
            if weight.shape != (*bias.shape, width):
                raise ValueError("its layers do not fit together")
            width = len(bias)
        if width != 3:
            raise ValueError("its network does not end in a thrust vector")
        return cls(observation, layers, drone)

    def actions(self, inputs: Array) -> Array:
        """Return the network's (N, 3) outputs for (N, size) inputs."""
        *hidden, (last_weight, last_bias) = self.layers
        for weight, bias in hidden:
            inputs = np.maximum(inputs @ weight.T + bias, 0)
        actions: Array = inputs @ last_weight.T + last_bias
        return actions

    def thrust(self, view: View) -> Array:
        """Observe, run the network, and turn its actions into world thrusts."""
        actions = self.actions(self.observation.observe(view))
        return to_thrust(view, actions, self.observation.in_leg_axes)

    def command(self, view: View) -> Command:
        """Return the thrust, or the rates that chase it if the network was trained to hold them."""
        return thrust_command(view, self.thrust(view), self.observation)

    def covers(self, view: View) -> Array:
        """Return whether each drone is within the range that the observation is meant for."""
        return self.observation.covers(view)
