"""Where rays meet a track's obstacles, for cameras and rangefinders."""

import math

import numpy as np

from tracks.base.arrays import Array, Record, read_only
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Vec, as_vec, dot, put, vec
from tracks.boxes import CYLINDER, SPHERE, box_surface, to_box


def cast_at_obstacles(tree: Array, start: Array, rays: Array, limits: Array) -> tuple[Array, Array]:
    """Return how far each of the (n, 3) rays goes, in its own lengths, and the normal that it hits.

    A ray that meets no obstacle before its limit keeps that limit, and has a zero normal.
    """
    reaches = np.array(limits, np.float32)
    normals = np.zeros((len(rays), 3), np.float32)
    if len(tree):
        rays = np.ascontiguousarray(rays, np.float32)
        _cast(read_only(tree), np.array(start, np.float32), rays, reaches, normals)
    return reaches, normals


@inlined
def _between(
    span: tuple[float, float], low: float, high: float, step: float
) -> tuple[float, float]:
    """Narrow a ray's span to where one coordinate, which starts at zero, is between two bounds."""
    if step == 0:
        return span if low <= 0 <= high else (math.inf, -math.inf)
    per_step = 1.0 / step
    enter = min(low * per_step, high * per_step)
    leave = max(low * per_step, high * per_step)
    return max(span[0], enter), min(span[1], leave)


@inlined
def _in_bounds(low: Vec, high: Vec, ray: Vec, limit: float) -> tuple[float, float]:
    """Return where a ray from the origin enters and leaves the box between two corners."""
    span = _between((0.0, limit * 1.0), low.x, high.x, ray.x)
    span = _between(span, low.y, high.y, ray.y)
    return _between(span, low.z, high.z, ray.z)


@inlined
def _in_ball(span: tuple[float, float], start: Vec, ray: Vec, radius: float) -> tuple[float, float]:
    """Narrow a ray's span to where it is within `radius` of the origin."""
    squared = dot(ray, ray) + 1e-20
    middle = -dot(start, ray) / squared
    nearest = start + ray * middle
    depth = radius**2 - dot(nearest, nearest)
    if depth < 0:
        return math.inf, -math.inf
    half = math.sqrt(depth / squared)
    return max(span[0], middle - half), min(span[1], middle + half)


@inlined
def _reach(box: Record, start: Vec, ray: Vec, limit: float) -> float:
    """Return where a ray enters one obstacle, or else the limit."""
    start = to_box(box, start - as_vec(box.centre))
    ray = to_box(box, ray)
    half = as_vec(box.half_size)
    span = _in_bounds(half * -1.0 - start, half - start, ray, limit)
    if box.kind == SPHERE:
        span = _in_ball(span, start, ray, half.x)
    elif box.kind == CYLINDER:
        span = _in_ball(span, vec(start.x, start.y, 0.0), vec(ray.x, ray.y, 0.0), half.x)
    return span[0] if span[0] <= span[1] else limit


@kernel
def _cast(tree: Array, origin: Array, rays: Array, reaches: Array, normals: Array) -> None:
    start = as_vec(origin)
    for i in range(len(rays)):
        ray = as_vec(rays[i])
        index = 0
        while index < len(tree):
            node = tree[index]
            low = as_vec(node.low) - start
            enter, leave = _in_bounds(low, as_vec(node.high) - start, ray, reaches[i])
            if enter > leave:
                index += node.span
                continue
            if node.span == 1:
                reach = _reach(node.box, start, ray, reaches[i])
                if reach < reaches[i]:
                    reaches[i] = reach
                    put(normals[i], box_surface(node.box, start + ray * reach).normal)
            index += 1
