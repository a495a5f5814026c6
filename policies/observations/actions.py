"""How a network's output becomes thrust.

An action is the thrust beyond hover, in the next gate's heading frame, in units of full thrust.
"""

import numpy as np

from policies.controller import View
from policies.drone import Drone
from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, put, vec
from tracks.geometry import from_heading

DECISION_STEPS = 2
"""A network decides at every second control step, so its decisions are 42 ms apart."""


@kernel
def to_thrust(view: View, actions: Array) -> Array:
    """Return the (N, 3) world thrusts, in newtons, that (N, 3) actions ask for."""
    thrust = np.empty((len(actions), 3), np.float32)
    hover = vec(0.0, 0.0, -view.drone.weight)
    for i, index in enumerate(view.next_gate):
        beyond_hover = as_vec(actions[i]) * view.drone.max_thrust
        put(thrust[i], from_heading(view.gates[index], hover + beyond_hover))
    return thrust


def to_actions(heading_thrust: Array, drone: Drone) -> Array:
    """Return the actions that ask for thrusts which are given in the heading frame."""
    hover = np.array([0, 0, -drone.weight], np.float32)
    return np.asarray((heading_thrust - hover) / np.float32(drone.max_thrust))
