"""Solids as boxes. A planner needs each convex part by itself, and how near a path comes to it."""

import math
from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, as_vec, dot, norm, times, vec
from tracks.distance import Surface
from tracks.shapes import gate_axes, outer_half_size
from tracks.track import OUTER_RATIO

BOX = np.dtype(
    [
        ("centre", "f4", 3),
        ("axes", "f4", (3, 3)),  # a row for each of its own axes, in the world
        ("half_size", "f4", 3),
    ]
)
_BISECTIONS = 12


class Approach(NamedTuple):
    """Where a segment comes nearest to a box."""

    share: float
    """This is how far along the segment that is, from 0 to 1."""
    distance: float
    """Inside the box it is negative."""
    normal: Vec


def plates_of(gates: Array) -> Array:
    """Return a `BOX` for each `GATE`, which holds both its frame and its opening."""
    plates = np.zeros(len(gates), BOX)
    plates["centre"] = gates["centre"]
    plates["axes"] = gate_axes(gates)
    plates["half_size"] = outer_half_size(gates)
    return plates


def bars_of(gates: Array) -> Array:
    """Return (gates, 4) `BOX`es, which are the two posts and the two bars of each frame."""
    bars = np.repeat(plates_of(gates)[:, None], 4, axis=1)
    for bar, (axis, side) in enumerate(((0, -1), (0, 1), (2, -1), (2, 1))):
        inner = gates["half_size"][:, axis]
        middle = side * inner * (OUTER_RATIO + 1) / 2
        bars["centre"][:, bar] += middle[:, None] * bars["axes"][:, bar, axis]
        bars["half_size"][:, bar, axis] = inner * (OUTER_RATIO - 1) / 2
    return bars


@inlined
def _surface(half: Vec, point: Vec) -> Surface:
    """Return the nearest surface of a box at the origin."""
    beyond = Vec(abs(point.x) - half.x, abs(point.y) - half.y, abs(point.z) - half.z)
    distance = max(beyond.x, max(beyond.y, beyond.z))
    if distance > 0:
        out = Vec(max(beyond.x, f32(0)), max(beyond.y, f32(0)), max(beyond.z, f32(0)))
        distance = f32(norm(out))
        out = out * (f32(1) / distance)
    else:
        out = vec(beyond.x == distance, beyond.y == distance, beyond.z == distance)
    one = f32(1)
    signs = Vec(
        math.copysign(one, point.x), math.copysign(one, point.y), math.copysign(one, point.z)
    )
    return Surface(distance, times(out, signs))


@inlined
def _nearest_along(half: Vec, origin: Vec, step: Vec) -> tuple[float, Vec]:
    """The distance is convex along a segment, so it is least where its slope changes sign."""
    before = _surface(half, origin).normal
    after = _surface(half, origin + step).normal
    if dot(before, step) >= 0:
        return f32(0), before
    if dot(after, step) <= 0:
        return f32(1), after
    low = f32(0)
    high = f32(1)
    for _ in range(_BISECTIONS):
        share = (low + high) * f32(0.5)
        normal = _surface(half, origin + step * share).normal
        if dot(normal, step) < 0:
            low = share
            before = normal
        else:
            high = share
            after = normal
    # This blend of the two normals is square to the segment, as it must be at a minimum.
    blend = dot(after, step) / dot(after - before, step)
    return (low + high) * f32(0.5), before * blend + after * (1 - blend)


@inlined
def box_approach(box: Record, start: Vec, end: Vec, within: float) -> Approach:
    """Return where a segment comes nearest to a `BOX`. Past `within`, it may say infinitely far."""
    x_axis = as_vec(box.axes[0])
    y_axis = as_vec(box.axes[1])
    z_axis = as_vec(box.axes[2])
    offset = start - as_vec(box.centre)
    path = end - start
    half = as_vec(box.half_size)
    origin = Vec(dot(offset, x_axis), dot(offset, y_axis), dot(offset, z_axis))
    step = Vec(dot(path, x_axis), dot(path, y_axis), dot(path, z_axis))
    middle = origin + step * 0.5
    if (
        abs(middle.x) - abs(step.x) / 2 - half.x > within
        or abs(middle.y) - abs(step.y) / 2 - half.y > within
        or abs(middle.z) - abs(step.z) / 2 - half.z > within
    ):
        return Approach(f32(0), f32(math.inf), vec(0.0, 0.0, 0.0))
    share, normal = _nearest_along(half, origin, step)
    distance = _surface(half, origin + step * share).distance
    return Approach(share, distance, x_axis * normal.x + y_axis * normal.y + z_axis * normal.z)
