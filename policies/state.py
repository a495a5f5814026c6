"""The state of a drone, as links report it and controllers see it."""

import numpy as np

from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_quat, as_vec, norm, rotate, vec

STATE = np.dtype([("pos", "f4", 3), ("vel", "f4", 3), ("quat", "f4", 4), ("rates", "f4", 3)])
"""It holds world position and velocity, attitude, and body rates (forward, right, down)."""
AT_REST_M_S = 1e-3
"""A drone that is slower than this may be standing on something."""


def at_rest(positions: Array, yaws: Array | float = 0.0) -> Array:
    """Return level `STATE`s at (n, 3) positions, turned by so many radians."""
    states = np.zeros(len(positions), STATE)
    states["pos"] = positions
    states["quat"][:, 0] = np.cos(yaws / 2)
    states["quat"][:, 3] = np.sin(yaws / 2)
    return states


def on_pads(courses: Array) -> Array:
    """Return the `STATE` in which a drone starts each `COURSE`."""
    return at_rest(courses["pad"], courses["yaw"])


@inlined
def is_at_rest(state: Record) -> bool:
    """Return whether the drone may be standing on something."""
    return norm(as_vec(state.vel)) < AT_REST_M_S


@inlined
def thrust_axis(state: Record) -> Vec:
    """Return the world direction in which the rotors push."""
    return rotate(as_quat(state.quat), vec(0.0, 0.0, -1.0))
