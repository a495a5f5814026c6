"""How much clearance gates leave each other."""

import math
from collections.abc import Sequence

import numpy as np

from tracks.base.arrays import Array
from tracks.courses import pack_gates
from tracks.shapes import gate_axes, outer_half_size, rim_points
from tracks.space import Point
from tracks.track import OUTER_RATIO, Gate

CLEARANCE_M = 1.0
"""A frame keeps this far from other frames, the start, the floor and the ceiling."""
_RIM_ERROR_M = 0.16
"""This is half a frame's depth, plus half the widest gap between the points of its rim."""


def heights_spanned(gates: Sequence[Gate]) -> tuple[float, float]:
    """Return the least and the greatest z that the frames reach."""
    packed = pack_gates(gates)
    centre_z = packed["centre"][:, 2]
    extent = (np.abs(gate_axes(packed)[..., 2]) * outer_half_size(packed)).sum(axis=-1)
    return float((centre_z - extent).min()), float((centre_z + extent).max())


def is_clear(gate: Gate, others: Sequence[Gate], start: Point, gap_m: float = CLEARANCE_M) -> bool:
    """Return whether the gate, as a solid plate, is `gap_m` from the others and off `start`."""
    keep_out = _bounding_radius(gate) + CLEARANCE_M
    near = [
        other
        for other in others
        if math.dist(gate.position, other.position) < keep_out + _bounding_radius(other)
    ]
    if not near and math.dist(gate.position, start) > keep_out:
        return True
    packed, *neighbours = pack_gates([gate, *near])
    pairs = [pair for other in neighbours for pair in ((packed, other), (other, packed))]
    gaps = [plate_distance(plate, rim_points(other)) - _RIM_ERROR_M for plate, other in pairs]
    is_off_start = plate_distance(packed, np.array([start])) >= CLEARANCE_M
    return is_off_start and all(gap >= gap_m for gap in gaps)


def _bounding_radius(gate: Gate) -> float:
    return math.hypot(gate.width, gate.height) * OUTER_RATIO / 2 + _RIM_ERROR_M


def plate_distance(gate: Array, points: Array) -> float:
    """Return the least distance from these points to a gate whose opening is solid too."""
    local = np.abs((points - gate["centre"]) @ gate_axes(gate).T)
    return float(np.linalg.norm(np.maximum(local - outer_half_size(gate), 0), axis=1).min())
