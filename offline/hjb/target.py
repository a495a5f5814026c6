"""The terminal cost: where and how fast the point may cross the gate's plane."""

from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array
from tracks.base.jit import f32, inlined, kernel
from tracks.base.settings import NonNegative
from tracks.base.vectors import Vec, as_vec

AVOID_COST = 10.0
"""Entering the avoid set costs this many seconds. The target set costs nothing."""


class Target(NamedTuple):
    """The target set, and how the cost rises round it.

    A policy that knows one gate would reach it too fast for the next bend, so speed is bounded.
    Between the target set and the avoid set the cost rises by degrees, which leaves a slope to
    descend and keeps policies off the opening's edge.

    Attributes:
        half_size_m: It costs nothing to cross the gate this near to its axis.
        off_centre_s_per_m: The cost in seconds of each metre beyond that.
        max_speed_m_s: It costs nothing to cross at up to these speeds sideways, forward and down.
        overspeed_s_per_m_s: The cost in seconds of each m/s beyond them.
    """

    half_size_m: NonNegative = 0.1
    off_centre_s_per_m: NonNegative = 4.0
    max_speed_m_s: tuple[NonNegative, NonNegative, NonNegative] = (6.0, 13.0, 1.0)
    overspeed_s_per_m_s: NonNegative = 0.5


@inlined
def arrival_cost(target: Target, clearance_m: float, x: float, z: float, vel: Vec) -> float:
    """Return the terminal cost g at a point of the gate's plane, in seconds."""
    offset = max(abs(x), abs(z))
    if offset > clearance_m or vel.y <= 0:
        return f32(AVOID_COST)
    cost = target.off_centre_s_per_m * max(offset - target.half_size_m, 0)
    for axis in range(3):
        cost += target.overspeed_s_per_m_s * max(abs(vel[axis]) - target.max_speed_m_s[axis], 0)
    return f32(min(cost, AVOID_COST))


@kernel
def arrival_costs(target: Target, clearance_m: float, states: Array) -> Array:
    """Return the terminal costs of (N, 6) gate-frame states on the gate's plane."""
    costs = np.empty(len(states), np.float32)
    for i, state in enumerate(states):
        costs[i] = arrival_cost(target, clearance_m, state[0], state[2], as_vec(state[3:]))
    return costs
