"""Find frames that run into each other, and so cannot both stand where a track puts them."""

from tracks.base.arrays import Array, Record
from tracks.base.errors import BadValueError
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Vec, as_vec, cross, dot, norm
from tracks.courses import pack_gates
from tracks.geometry import is_near, to_gate
from tracks.repeats import SAME_PLACE_M
from tracks.track import OUTER_RATIO, Track

_TOLERANCE_M = 0.02
"""Frames that touch, as on a ladder, may overlap by this much when positions are rounded."""


def check_frames_apart(track: Track) -> None:
    """Raise `InputError`, naming both gates, if one frame runs into another or into its opening."""
    numbers = [index + 1 for index in track.frames]
    one, other = _first_overlap(pack_gates(list(track.frames.values())))
    if one >= 0:
        raise BadValueError(
            f"The frames of gates {numbers[one]} and {numbers[other]} overlap. Move them apart, or "
            f"to fly one gate twice, list it again within {100 * SAME_PLACE_M:g} cm and in the "
            "same plane."
        )


@inlined
def _extent(gate: Record, axis: Vec) -> float:
    """Return how far the frame reaches from its centre along an axis, times the axis's length."""
    local = to_gate(gate, axis)
    half = as_vec(gate.half_size)
    return OUTER_RATIO * (abs(local.x) * half.x + abs(local.z) * half.z) + abs(local.y) * half.y


@inlined
def _separates(axis: Vec, one: Record, other: Record) -> bool:
    apart = abs(dot(as_vec(other.centre) - as_vec(one.centre), axis))
    depth = _extent(one, axis) + _extent(other, axis) - apart
    return norm(axis) > 1e-3 and depth < _TOLERANCE_M * norm(axis)


@inlined
def _overlap(one: Record, other: Record) -> bool:
    """Apply the separating axis theorem to the two frames' outer boxes."""
    for own in (as_vec(one.normal), as_vec(one.across), as_vec(one.down)):
        if _separates(own, one, other):
            return False
        for theirs in (as_vec(other.normal), as_vec(other.across), as_vec(other.down)):
            if _separates(theirs, one, other) or _separates(cross(own, theirs), one, other):
                return False
    return True


@kernel
def _first_overlap(gates: Array) -> tuple[int, int]:
    """Return the indices of the first two frames that overlap, or −1 twice."""
    for later, gate in enumerate(gates):
        for earlier in range(later):
            other = gates[earlier]
            if is_near(other, as_vec(gate.centre), gate.bounding_radius) and _overlap(other, gate):
                return earlier, later
    return -1, -1
