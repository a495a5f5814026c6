"""The one distance query: from a point or a segment to whatever is solid.

Contacts, rewards, observations, the aids and a race's clearance all ask here, so they agree on
what can be hit. A query takes `frames`, the range of gates that `tracks.geometry.nearby` finds.
The *solids* of a query are numbered: first those frames, and then the floor and the ceiling.
Obstacles are not among them, since `tracks.scenery` finds the near ones in its own way.
"""

import math

from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, as_vec, clip, dot, norm, times, vec
from tracks.geometry import from_gate, is_near, locate, nearby
from tracks.scenery import nearest_obstacle
from tracks.surface import Surface, nearer
from tracks.track import OUTER_RATIO

FRAMES = 1
FLOOR = 2
CEILING = 4
OBSTACLES = 8
PLANES = FLOOR | CEILING
EVERYTHING = FRAMES | PLANES | OBSTACLES
"""These flags choose the kinds of solid that a query looks at."""

_PLANE_COUNT = 2
_SAMPLE_M = 0.02


@inlined
def _off_frame(gate: Record, point: Vec) -> Vec:
    """Return the world vector from the nearest point of the gate's frame to `point`."""
    local = locate(gate, point)
    half = as_vec(gate.half_size)
    x = abs(local.x)
    z = abs(local.z)
    near_x = min(x, half.x * f32(OUTER_RATIO))
    near_z = min(z, half.z * f32(OUTER_RATIO))
    if x < half.x and z < half.z:  # Over the opening, a post or a bar is the nearer.
        if half.x - x < half.z - z:
            near_x = half.x
        else:
            near_z = half.z
    nearest = Vec(
        math.copysign(near_x, local.x),
        clip(local.y, -half.y, half.y),
        math.copysign(near_z, local.z),
    )
    return from_gate(gate, local - nearest)


@inlined
def _off_plate(gate: Record, point: Vec) -> Vec:
    """Return what `_off_frame` would if the opening were solid too."""
    local = locate(gate, point)
    half = times(as_vec(gate.half_size), vec(OUTER_RATIO, 1.0, OUTER_RATIO))
    nearest = Vec(
        clip(local.x, -half.x, half.x),
        clip(local.y, -half.y, half.y),
        clip(local.z, -half.z, half.z),
    )
    return from_gate(gate, local - nearest)


@inlined
def frame_surface(gate: Record, point: Vec, is_closed: bool) -> Surface:
    """Return the nearest surface of one gate. The opening of a closed gate is solid too."""
    offset = _off_plate(gate, point) if is_closed else _off_frame(gate, point)
    distance = f32(norm(offset))
    return Surface(distance, offset * (f32(1) / max(distance, f32(1e-9))))


@inlined
def floor_surface(course: Record, point: Vec) -> Surface:
    return Surface(f32(course.floor - point.z), vec(0.0, 0.0, -1.0))


@inlined
def ceiling_surface(course: Record, point: Vec) -> Surface:
    return Surface(f32(point.z - course.ceiling), vec(0.0, 0.0, 1.0))


@inlined
def _may_be_within(gate: Record, point: Vec, within: float) -> bool:
    """Return whether a point is near the frame's ball and its plane, which is quick to tell."""
    off_plane = abs(dot(point - as_vec(gate.centre), as_vec(gate.normal))) - gate.half_size[1]
    return bool(off_plane <= within and is_near(gate, point, within))


@inlined
def nearest_frame(gates: Array, frames: range, point: Vec, within: float) -> Surface:
    """Return the nearest surface of a frame, or one `within` metres below if none is nearer."""
    nearest = Surface(f32(within), vec(0.0, 0.0, -1.0))
    for index in frames:
        if _may_be_within(gates[index], point, nearest.distance):
            nearest = nearer(nearest, frame_surface(gates[index], point, False))
    return nearest


@inlined
def nearest_surface(
    gates: Array,
    scenery: Array,
    course: Record,
    frames: range,
    point: Vec,
    within: float,
    kinds: int,
) -> Surface:
    """Return the nearest surface of these kinds, or one `within` metres below if none is nearer."""
    nearest = Surface(f32(within), vec(0.0, 0.0, -1.0))
    if kinds & FRAMES:
        nearest = nearest_frame(gates, frames, point, within)
    if kinds & OBSTACLES and course.node_count:
        nearest = nearest_obstacle(scenery, course, point, nearest)
    if kinds & FLOOR:
        nearest = nearer(nearest, floor_surface(course, point))
    if kinds & CEILING:
        nearest = nearer(nearest, ceiling_surface(course, point))
    return nearest


@inlined
def near_path(
    gates: Array, scenery: Array, course: Record, index: int, start: Vec, end: Vec, within: float
) -> tuple[range, bool]:
    """Return the frames to ask about along a short path near gate `index`, and whether any solid
    may lie `within` metres of that path."""
    middle = (start + end) * 0.5
    near_m = within + norm(end - start) * f32(0.5)
    frames = nearby(gates, course, index, middle, near_m)
    nearest = nearest_surface(gates, scenery, course, frames, middle, near_m, EVERYTHING)
    return frames, nearest.distance < near_m


@inlined
def segment_distance(
    gates: Array, scenery: Array, course: Record, frames: range,
    start: Vec, end: Vec, within: float, kinds: int,
) -> float:  # fmt: skip
    """Return the least distance from a segment to a solid, to a centimetre, or else `within`."""
    least = f32(within)
    samples = int(norm(end - start) / _SAMPLE_M) + 1
    for sample in range(samples + 1):
        point = start + (end - start) * (sample / samples)
        least = nearest_surface(gates, scenery, course, frames, point, least, kinds).distance
    return least


@inlined
def solids(frames: range) -> range:
    """Return the numbers of all of a query's solids. A frame's is its index among the gates."""
    return range(frames.start, frames.stop + _PLANE_COUNT)


@inlined
def surface_of(
    gates: Array, course: Record, frames: range, solid: int, point: Vec, is_closed: bool
) -> Surface:
    """Return the nearest surface of one solid. The opening of a closed gate is solid too."""
    if solid < frames.stop:
        return frame_surface(gates[solid], point, is_closed)
    if solid == frames.stop:
        return floor_surface(course, point)
    return ceiling_surface(course, point)


@inlined
def nearest_solid(gates: Array, course: Record, frames: range, point: Vec) -> tuple[int, float]:
    """Return the number of the solid that is nearest to a point, and its distance in metres."""
    nearest = frames.start
    least = f32(math.inf)
    for solid in solids(frames):
        distance = surface_of(gates, course, frames, solid, point, False).distance
        if distance < least:
            nearest = solid
            least = distance
    return nearest, least


@inlined
def kind_of(frames: range, solid: int) -> int:
    """Return the flag of a solid's kind, which is `FRAMES`, `FLOOR` or `CEILING`."""
    if solid < frames.stop:
        return FRAMES
    return FLOOR if solid == frames.stop else CEILING
