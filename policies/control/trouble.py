"""The signs that a controller has lost its way to the next gate."""

import numpy as np

from policies.control.avoidance import braking_path
from policies.firmware import STEP_S
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, norm
from tracks.geometry import crossing, is_near, locate, nearby, way_to_gate
from tracks.passes import skips_ahead

APPROACH = np.dtype(
    [
        ("last_y", "f4"),  # the gate-frame y at the last step
        ("least_way", "f4"),  # the shortest that the way to the gate has been
        ("stalled_s", "f4"),  # how long ago that last shrank
    ]
)
_STALL_S = 3.0
_HEADWAY_M = 0.5
_OVERSHOOT_M = 2.0
"""Crossing the gate's plane forwards, this near to its frame, was an attempt at the gate."""


@inlined
def begin_approach(approach: Record) -> None:
    """Forget the approach to the gate before."""
    approach.last_y = 0
    approach.least_way = np.inf
    approach.stalled_s = 0


@inlined
def update_approach(approach: Record, gate: Record, pos: Vec) -> bool:
    """Return whether the drone has just overshot its gate, or has made no headway for long."""
    local = locate(gate, pos)
    is_wide = abs(local.x) > gate.half_size[0] or abs(local.z) > gate.half_size[2]
    is_close = norm(local) < gate.bounding_radius + _OVERSHOOT_M
    overshot = is_wide and is_close and approach.last_y < 0 <= local.y
    approach.last_y = local.y
    approach.stalled_s += STEP_S
    way = way_to_gate(gate, pos)
    if way < approach.least_way - _HEADWAY_M:
        approach.least_way = way
        approach.stalled_s = 0
    return bool(overshot or approach.stalled_s > _STALL_S)


@inlined
def will_skip(gates: Array, course: Record, index: int, pos: Vec, vel: Vec) -> bool:
    """Return whether the drone is about to be unable to stop short of a later gate, with one of
    those before it not on the way there."""
    braking = braking_path(vel)
    for later in nearby(gates, course, index, pos, norm(braking)):
        is_close = is_near(gates[later], pos, norm(braking))
        if not (is_close and skips_ahead(gates, course, index, later)):
            continue
        share = crossing(gates[later], pos, pos + braking)
        for earlier in range(index, later if share >= 0 else index):
            gate = gates[earlier]
            if not locate(gate, pos).y < 0 < locate(gate, pos + braking * share).y:
                return True
    return False
