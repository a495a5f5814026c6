"""An agent of the Gymnasium environment as a controller, and the actions that both take."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from policies.controller import Command, Controller, View, checked_view, rate_command
from policies.drone import Drone
from policies.network import thrust_command
from policies.observations.actions import DECISION_STEPS, to_thrust
from policies.observations.catalog import AGENT_OBSERVATIONS, GATE_SEQUENCE, Observation
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.jit import f32, kernel
from tracks.base.values import as_choice, describe
from tracks.base.vectors import as_vec, clip, put, times, vec

ACTION_SIZES = {"thrust": 3, "rates": 4}
THRUST_SPAN = 1.6
"""An action of −1 or 1 asks for this many full thrusts beyond hover, which reaches every limit."""
_RATES_SPAN = vec(8.0, 8.0, 2.0)
"""An action of 1 asks for these roll, pitch and yaw rates, in rad/s."""


@kernel
def scaled_actions(actions: Array) -> Array:
    """Clip an agent's actions to ±1, and scale them.

    (N, 3) actions become those of a network, and (N, 4) become body rates and throttle.
    """
    scaled = actions.copy()
    numbers = scaled.ravel()
    is_thrust = actions.shape[1] == 3
    for at in range(len(numbers)):
        numbers[at] = clip(numbers[at], -1.0, 1.0) * f32(THRUST_SPAN if is_thrust else 1)
    for i in range(0 if is_thrust else len(scaled)):
        put(scaled[i], times(as_vec(scaled[i]), _RATES_SPAN))
        scaled[i, 3] = (scaled[i, 3] + f32(1)) * f32(0.5)
    return scaled


@kernel
def _has_nan(actions: Array) -> bool:
    found = False
    for number in actions.ravel():  # It has no early exit, so that it vectorises.
        found |= math.isnan(number)
    return found


def checked_actions(actions: Any, shape: tuple[int, ...]) -> Array:
    """Return an agent's actions as float32 rows, if they are numbers of this shape."""
    try:
        array = np.array(actions, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"Actions must be numbers, not {describe(actions)}.") from error
    if array.shape != shape:
        raise InputError(f"Actions must be numbers of shape {shape}, not {array.shape}.")
    rows = array.reshape(-1, shape[-1])
    if _has_nan(rows):
        raise InputError(f"Actions must be numbers of shape {shape}, but one is NaN.")
    return rows


def agent_interface(observation: object, actions: object) -> tuple[Observation, int]:
    """Return the observation of this name, and the size of this kind of action."""
    seen = AGENT_OBSERVATIONS[as_choice("observation", observation, AGENT_OBSERVATIONS)]
    size = ACTION_SIZES[as_choice("actions", actions, ACTION_SIZES)]
    if seen.in_leg_axes and actions == "rates":
        raise InputError(
            f"{seen.name} is mirrored on some legs, and body rates are not. Give another "
            "observation, or actions='thrust'."
        )
    return seen, size


class Agent(Controller):
    """An agent that was trained in the Gymnasium environment, ready for `evaluate` and `race`.

    It is shown what the environment shows, at the same times, and its actions mean the same.

    Args:
        act: A function from (N, size) observations to (N, 3) or (N, 4) actions.
        actions: The environment's `actions`, which is "thrust" or "rates".
        observation: The environment's `observation`.
        drone: The `Drone` that it takes itself to be flying. By default it is the one that flies.
    """

    period = DECISION_STEPS

    def __init__(
        self,
        act: Callable[[Array], Any],
        actions: str = "thrust",
        observation: str = GATE_SEQUENCE.name,
        drone: Drone | None = None,
    ) -> None:
        if not callable(act):
            raise InputError(f"act is {describe(act)}. Give a function of the observations.")
        if not isinstance(drone, Drone | None):
            raise InputError(f"drone is {describe(drone)}. Give a Drone, as load_drone returns.")
        self._act = act
        self._observation, self._action_size = agent_interface(observation, actions)
        if drone:
            self.drone = drone

    def command(self, view: View) -> Command:
        """Observe, ask the agent, and turn its actions into a command."""
        answer = self._act(self._observation.observe(checked_view(view)))
        actions = scaled_actions(checked_actions(answer, (len(view.states), self._action_size)))
        if self._action_size == ACTION_SIZES["rates"]:
            return rate_command(actions)
        thrust = to_thrust(view, actions, self._observation.in_leg_axes)
        return thrust_command(view, thrust, self._observation)

    def warm_up(self, view: View) -> None:
        """Ask the agent once, since its first answer is often slow."""
        self.command(view)
