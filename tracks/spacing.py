"""How much room gates leave each other."""

import math
from collections.abc import Sequence

import numpy as np

from tracks.base.arrays import Array
from tracks.courses import pack_gates
from tracks.track import OUTER_RATIO, Gate, Point

CLEARANCE_M = 1.0
"""Between a frame and another frame, the start, the floor or the ceiling."""

_EDGE = np.linspace(-1, 1, 65)
_OUTLINE = np.concatenate(
    [np.column_stack([_EDGE, np.full_like(_EDGE, side)]) for side in (-1, 1)]
    + [np.column_stack([np.full_like(_EDGE, side), _EDGE]) for side in (-1, 1)]
)
_OUTLINE_ERROR_M = 0.16
"""Half a frame's depth, and half the widest gap between the outline's points."""


def heights_spanned(gates: Sequence[Gate]) -> tuple[float, float]:
    """The least and the greatest z of the frames."""
    packed = pack_gates(gates)
    extent = (np.abs(_axes(packed)[..., 2]) * _outer_half_size(packed)).sum(axis=-1)
    return float((packed["centre"][:, 2] - extent).min()), float(
        (packed["centre"][:, 2] + extent).max()
    )


def is_clear(gate: Gate, others: Sequence[Gate], start: Point) -> bool:
    """Whether the gate, as a solid plate, keeps its distance from the others and the start."""

    def reach(one: Gate) -> float:
        return math.hypot(one.width, one.height) * OUTER_RATIO / 2 + _OUTLINE_ERROR_M

    room = reach(gate) + CLEARANCE_M
    near = [
        other for other in others if math.dist(gate.position, other.position) < room + reach(other)
    ]
    if not near and math.dist(gate.position, start) > room:
        return True
    mine, *theirs = pack_gates([gate, *near])
    pairs = [pair for other in theirs for pair in ((mine, other), (other, mine))]
    gaps = [_distance(plate, _outline(other)) - _OUTLINE_ERROR_M for plate, other in pairs]
    return min([_distance(mine, np.array([start])), *gaps]) >= CLEARANCE_M


def _axes(gates: Array) -> Array:
    return np.stack([gates["across"], gates["normal"], gates["down"]], axis=-2)


def _outer_half_size(gates: Array) -> Array:
    return np.asarray(gates["half_size"] * [OUTER_RATIO, 1, OUTER_RATIO])


def _outline(gate: Array) -> Array:
    return np.asarray(gate["centre"] + (_OUTLINE * _outer_half_size(gate)[::2]) @ _axes(gate)[::2])


def _distance(plate: Array, points: Array) -> float:
    local = np.abs((points - plate["centre"]) @ _axes(plate).T)
    return float(np.linalg.norm(np.maximum(local - _outer_half_size(plate), 0), axis=1).min())
