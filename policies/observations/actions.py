"""How a network's output becomes thrust.

An action is the thrust beyond hover, in units of full thrust, in the axes of its observation.
"""

import numpy as np

from policies.controller import View
from policies.drone import Drone
from policies.observations.axes import Axes, heading_axes, into, leg_axes, out_of
from tracks.base.arrays import Array
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import as_vec, put, vec

DECISION_STEPS = 2
"""A network decides at every second control step, so its decisions are 42 ms apart."""


@inlined
def action_axes(view: View, i: int, in_leg_axes: bool) -> Axes:
    """Return the axes of drone i's action: those of its leg, or of its next gate's heading."""
    index = view.next_gate[i]
    if in_leg_axes:
        return leg_axes(view.gates, view.courses[i], index)
    return heading_axes(view.gates[index])


@kernel
def to_thrust(view: View, actions: Array, in_leg_axes: bool) -> Array:
    """Return the (N, 3) world thrusts, in newtons, that (N, 3) actions ask for."""
    thrust = np.empty((len(actions), 3), np.float32)
    hover = vec(0.0, 0.0, -view.drone.weight)
    for i, action in enumerate(actions):
        beyond_hover = as_vec(action) * view.drone.max_thrust
        put(thrust[i], out_of(action_axes(view, i, in_leg_axes), hover + beyond_hover))
    return thrust


@kernel
def in_action_axes(view: View, directions: Array, in_leg_axes: bool) -> Array:
    """Turn (N, 3) world directions into the axes of each drone's action."""
    turned = np.empty((len(directions), 3), np.float32)
    for i, direction in enumerate(directions):
        put(turned[i], into(action_axes(view, i, in_leg_axes), as_vec(direction)))
    return turned


def to_actions(thrust: Array, drone: Drone) -> Array:
    """Return the actions that ask for thrusts which are given in the actions' axes."""
    hover = np.array([0, 0, -drone.weight], np.float32)
    return np.asarray((thrust - hover) / np.float32(drone.max_thrust))
