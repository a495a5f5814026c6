"""Convex solids, and how near a point or a path comes to one.

A `BOX` is a box, or the upright cylinder or the sphere that just fits in it. A frame is four.
"""

import math
from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import Vec, as_vec, clip, dot, norm, put, times, vec
from tracks.shapes import gate_axes, outer_half_size
from tracks.surface import Surface
from tracks.track import OUTER_RATIO

BOX = np.dtype(
    [
        ("centre", "f4", 3),
        ("axes", "f4", (3, 3)),  # a row for each of its own axes, in the world
        ("half_size", "f4", 3),
        ("kind", "i4"),
    ]
)
BOX_KIND, CYLINDER, SPHERE = range(3)
EDGES = 12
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
def to_box(box: Record, v: Vec) -> Vec:
    """Turn a world direction into the box's own axes."""
    axes = box.axes
    return Vec(dot(v, as_vec(axes[0])), dot(v, as_vec(axes[1])), dot(v, as_vec(axes[2])))


@inlined
def _from_box(box: Record, v: Vec) -> Vec:
    return as_vec(box.axes[0]) * v.x + as_vec(box.axes[1]) * v.y + as_vec(box.axes[2]) * v.z


@inlined
def _surface(kind: int, half: Vec, point: Vec) -> Surface:
    """Return the nearest surface of a solid at the origin. Inside it, the distance is negative."""
    if kind == BOX_KIND:
        return _surface_of_cuboid(half, point)
    # On the axis itself, any way out will do.
    point = point + vec(1e-9 * (point.x == 0), 0.0, 0.0)
    if kind == SPHERE:
        from_centre = f32(norm(point))
        return Surface(from_centre - half.x, point * (f32(1) / from_centre))
    # A cylinder is a rectangle in the plane through its axis and the point.
    from_axis = f32(math.sqrt(point.x * point.x + point.y * point.y))
    section = Vec(half.x, f32(math.inf), half.z)
    distance, out = _surface_of_cuboid(section, Vec(from_axis, f32(0), point.z))
    return Surface(distance, Vec(point.x * out.x / from_axis, point.y * out.x / from_axis, out.z))


@inlined
def _surface_of_cuboid(half: Vec, point: Vec) -> Surface:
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
def _nearest_along(kind: int, half: Vec, origin: Vec, step: Vec) -> tuple[float, Vec]:
    """The distance is convex along a segment, so it is least where its slope changes sign."""
    before = _surface(kind, half, origin).normal
    after = _surface(kind, half, origin + step).normal
    if dot(before, step) >= 0:
        return f32(0), before
    if dot(after, step) <= 0:
        return f32(1), after
    low = f32(0)
    high = f32(1)
    for _ in range(_BISECTIONS):
        share = (low + high) * f32(0.5)
        normal = _surface(kind, half, origin + step * share).normal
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
    half = as_vec(box.half_size)
    origin = to_box(box, start - as_vec(box.centre))
    step = to_box(box, end - start)
    middle = origin + step * 0.5
    if (
        abs(middle.x) - abs(step.x) / 2 - half.x > within
        or abs(middle.y) - abs(step.y) / 2 - half.y > within
        or abs(middle.z) - abs(step.z) / 2 - half.z > within
    ):
        return Approach(f32(0), f32(math.inf), vec(0.0, 0.0, 0.0))
    share, normal = _nearest_along(box.kind, half, origin, step)
    distance = _surface(box.kind, half, origin + step * share).distance
    return Approach(share, distance, _from_box(box, normal))


@inlined
def box_surface(box: Record, point: Vec) -> Surface:
    """Return the nearest surface of a `BOX`. Inside it, the distance is negative."""
    local = to_box(box, vec(point.x, point.y, point.z) - as_vec(box.centre))
    distance, normal = _surface(box.kind, as_vec(box.half_size), local)
    return Surface(distance, _from_box(box, normal))


@inlined
def edge_point(box: Record, edge: int, near: Vec, berth: float) -> Vec:
    """Return the point nearest to `near` on one of the `EDGES` of the box grown by `berth` metres.

    The shortest way round a box bends at such points.
    """
    half = as_vec(box.half_size) + vec(berth, berth, berth)
    local = to_box(box, near - as_vec(box.centre))
    one = 2 * (edge % 2) - 1
    other = 2 * (edge // 2 % 2) - 1
    if edge < 4:
        local = vec(clip(local.x, -half.x, half.x), one * half.y, other * half.z)
    elif edge < 8:
        local = vec(one * half.x, clip(local.y, -half.y, half.y), other * half.z)
    else:
        local = vec(one * half.x, other * half.y, clip(local.z, -half.z, half.z))
    return as_vec(box.centre) + _from_box(box, local)


@kernel
def edge_points(boxes: Array, ends: Array, berth: float) -> Array:
    """Return the (boxes, `EDGES`, 3) edge points at which the segment between two ends may bend."""
    start = vec(ends[0, 0], ends[0, 1], ends[0, 2])
    end = vec(ends[1, 0], ends[1, 1], ends[1, 2])
    points = np.empty((len(boxes), EDGES, 3))
    for index, box in enumerate(boxes):
        near = start + (end - start) * box_approach(box, start, end, math.inf).share
        for edge in range(EDGES):
            put(points[index, edge], edge_point(box, edge, near, berth))
    return points


@kernel
def gaps_between(boxes: Array, starts: Array, ends: Array, within: float) -> Array:
    """Return each segment's distance from the nearest box. Past `within`, it may be infinite."""
    gaps = np.full(len(starts), np.inf)
    for index in range(len(starts)):
        for box in boxes:
            approach = box_approach(box, as_vec(starts[index]), as_vec(ends[index]), within)
            gaps[index] = min(gaps[index], approach.distance)
    return gaps
