"""Where rays meet the gates' frames, the obstacles, the floor and the ceiling."""

from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array
from tracks.courses import Courses
from tracks.shapes import gate_axes, outer_half_size
from tracks.sight import cast_at_obstacles

_CEILING = 0
_FLOOR = 1
_OBSTACLE = 2
_FIRST_GATE = 3
"""The labels are those of a picture, where the sky stands for the ceiling."""


class Hits(NamedTuple):
    """Each ray has the metres that it went, and the label of what stopped it."""

    distances: Array
    labels: Array


def cast_rays(solids: Courses, start: Array, rays: Array, range_m: float) -> Hits:
    """Follow (n, 3) unit vectors from a global position, for at most `range_m`."""
    hits = Hits(np.full(len(rays), range_m), np.zeros(len(rays), int))

    def stop_at(distances: Array, label: int) -> None:
        is_nearer = (distances > 0) & (distances < hits.distances)
        hits.distances[is_nearer] = distances[is_nearer]
        hits.labels[is_nearer] = label

    gates, courses, scenery = solids
    gaps = np.linalg.norm(gates["centre"] - start, axis=1) - gates["bounding_radius"]
    with np.errstate(divide="ignore", invalid="ignore"):  # A ray may be parallel to a surface.
        stop_at((courses["floor"][0] - start[2]) / rays[:, 2], _FLOOR)
        stop_at((courses["ceiling"][0] - start[2]) / rays[:, 2], _CEILING)
        for index in np.flatnonzero(gaps < range_m).tolist():
            stop_at(_to_frame(gates[index : index + 1], start, rays), _FIRST_GATE + index)
    reaches, normals = cast_at_obstacles(scenery, start, rays, hits.distances)
    stop_at(np.where(normals.any(axis=1), reaches, np.inf), _OBSTACLE)
    return hits


def _to_frame(gate: Array, start: Array, rays: Array) -> Array:
    """Return the distances to one gate's frame, which is a box with a tunnel through it."""
    [axes] = gate_axes(gate)
    start = axes @ (start - gate["centre"][0])
    rays = rays @ axes.T
    enter, leave = _through_box(outer_half_size(gate)[0], start, rays)
    enter_tunnel, leave_tunnel = _through_box(gate["half_size"][0] * [1, np.inf, 1], start, rays)
    enter = np.maximum(enter, 0)
    reach = np.where((enter_tunnel <= enter) & (enter < leave_tunnel), leave_tunnel, enter)
    return np.where(reach < leave, reach, np.inf)


def _through_box(half_size: Array, start: Array, rays: Array) -> tuple[Array, Array]:
    """Return the distances at which rays enter and leave a box about the origin."""
    sides = np.array([(-half_size - start) / rays, (half_size - start) / rays])
    return sides.min(axis=0).max(axis=1), sides.max(axis=0).min(axis=1)
