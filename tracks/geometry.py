"""A gate's frames of reference, what passes through it, and which gates are near.

The *gate frame* has the gate's own axes. The *heading frame* is that of the same gate stood
upright, so gravity lies along its z. `gate` is a `GATE` record and `course` a `COURSE` record.
"""

import math

from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, as_vec, clip, dot, norm
from tracks.courses import WINDOWS


@inlined
def to_gate(gate: Record, v: Vec) -> Vec:
    """Turn a world direction into the gate frame."""
    return Vec(dot(v, as_vec(gate.across)), dot(v, as_vec(gate.normal)), dot(v, as_vec(gate.down)))


@inlined
def from_gate(gate: Record, v: Vec) -> Vec:
    """Turn a direction in the gate frame into world axes."""
    return as_vec(gate.across) * v.x + as_vec(gate.normal) * v.y + as_vec(gate.down) * v.z


@inlined
def locate(gate: Record, point: Vec) -> Vec:
    """Return a world point's position in the gate frame. In front of the gate, y is negative."""
    return to_gate(gate, point - as_vec(gate.centre))


@inlined
def to_heading(gate: Record, v: Vec) -> Vec:
    """Turn a world direction into the heading frame."""
    ahead = as_vec(gate.heading)
    return Vec(v.x * ahead.y - v.y * ahead.x, v.x * ahead.x + v.y * ahead.y, v.z)


@inlined
def from_heading(gate: Record, v: Vec) -> Vec:
    """Turn a direction in the heading frame into world axes."""
    ahead = as_vec(gate.heading)
    return Vec(v.x * ahead.y + v.y * ahead.x, v.y * ahead.y - v.x * ahead.x, v.z)


@inlined
def crossing(gate: Record, start: Vec, end: Vec) -> float:
    """Return how far along a segment (0 to 1) it passes through the opening along +Y, or −1."""
    before = locate(gate, start)
    after = locate(gate, end)
    if not before.y < 0 <= after.y:
        return f32(-1)
    share = before.y / (before.y - after.y)
    at = before + (after - before) * share
    half = as_vec(gate.half_size)
    return share if abs(at.x) <= half.x and abs(at.z) <= half.z else f32(-1)


@inlined
def nearby(gates: Array, course: Record, index: int, point: Vec, within: float) -> range:
    """Return a range of gate indices that holds every frame `within` metres of the point.

    It holds few others if the point is near gate `index`, so a long course costs no more than a
    short one.
    """
    return around(gates, course, index, norm(as_vec(gates[index].centre) - point) + f32(within))


@inlined
def around(gates: Array, course: Record, index: int, extent: float) -> range:
    """Return a range of gate indices that holds every frame within `extent` of a gate's centre."""
    gate = gates[index]
    window = course.count
    for level in range(len(WINDOWS) - 1, -1, -1):
        window = WINDOWS[level] if extent < gate.gap_beyond_window[level] else window
    return range(
        max(index - window, course.first), min(index + window + 1, course.first + course.count)
    )


@inlined
def is_near(gate: Record, point: Vec, within: float) -> bool:
    """Return whether the ball round the gate's frame lies `within` metres of the point."""
    to_centre = as_vec(gate.centre) - point
    return bool(dot(to_centre, to_centre) <= (f32(within) + gate.bounding_radius) ** 2)


@inlined
def way_to_gate(gate: Record, point: Vec) -> float:
    """Return roughly how many metres a drone at this point has to fly to pass the gate.

    It flies straight from in front of the gate, swings out to line up from beside it, and goes
    round the frame from behind.
    """
    local = locate(gate, point)
    off_axis = math.sqrt(local.x**2 + local.z**2)
    half = min(gate.half_size[0], gate.half_size[2])
    if local.y <= 0:
        return norm(local) + clip(off_axis - half + local.y, 0.0, 2.0)
    edge: float = max(gate.bounding_radius + f32(0.8), off_axis)
    return math.sqrt(local.y**2 + (edge - off_axis) ** 2) + edge + clip(edge - half, 0.0, 2.0)
