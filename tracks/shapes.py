"""A gate's frame as polygons and points, for drawing it and for keeping frames apart.

Each shape is laid out on a unit gate, whose opening and depth span −1 to 1, and then placed in the
world. `gates` is an array of `GATE`s, or a single one.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tracks.base.arrays import Array
from tracks.space import Orientation
from tracks.track import OUTER_RATIO

_OUTER_SCALE = np.array([OUTER_RATIO, 1, OUTER_RATIO])
_OPENING = np.array([(1, 0, 1), (-1, 0, 1), (-1, 0, -1), (1, 0, -1), (1, 0, 1)])
"""These are the opening's corners. The first is repeated, which closes the outline."""
_POINTS_PER_EDGE = 65
_RIM = _OUTER_SCALE * np.linspace(_OPENING[:-1], _OPENING[1:], _POINTS_PER_EDGE).reshape(-1, 3)


def _unit_faces() -> Array:
    """Return the front, the inside, the back and the outside of each of the frame's four bars."""
    faces = []
    for a, b in pairwise(_OPENING):
        for side, scale in ((-1, 1), (1, OUTER_RATIO)):
            y = np.array([0, side, 0])
            faces.append([a + y, b + y, b * OUTER_RATIO + y, a * OUTER_RATIO + y])
            faces.append([a * scale + y, b * scale + y, b * scale - y, a * scale - y])
    return np.array(faces)


_FACES = _unit_faces()
FACES_PER_FRAME = len(_FACES)


def axes_of(orientations: Sequence[Orientation]) -> list[Array]:
    """Return the X, Y and Z axes in the world, each (n, 3), of things with these orientations."""
    quats = np.reshape(orientations, (-1, 4))
    quats = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    w = quats[:, :1]
    axis = quats[:, 1:]
    return [e + 2 * np.cross(axis, np.cross(axis, e) + w * e) for e in np.eye(3)]


def gate_axes(gates: Array) -> Array:
    """Return each gate's X, Y and Z axes in the world, as the rows of a 3 × 3 matrix."""
    return np.stack([gates["across"], gates["normal"], gates["down"]], axis=-2)


def outer_half_size(gates: Array) -> Array:
    """Return half the size of each whole frame along its X, Y and Z, in metres."""
    return np.asarray(gates["half_size"] * _OUTER_SCALE)


def _in_world(points: Array, gates: Array) -> Array:
    """Return (..., points, 3) world positions of the unit gate's points on each gate."""
    spans = gate_axes(gates) * gates["half_size"][..., None]
    return np.asarray(gates["centre"][..., None, :] + points @ spans)


def frame_faces(gates: Array) -> Array:
    """Return the (faces, 4, 3) corners of the frames' faces, `FACES_PER_FRAME` for each in turn."""
    return _in_world(_FACES.reshape(-1, 3), gates).reshape(-1, 4, 3)


def opening_outlines(gates: Array) -> Array:
    """Return (points, 3) that outline each opening, with NaN between them to break the line."""
    return _in_world(np.vstack([_OPENING, np.full(3, np.nan)]), gates).reshape(-1, 3)


def rim_points(gates: Array) -> Array:
    """Return (..., points, 3) that lie closely along each frame's outer edge, at half its depth."""
    return _in_world(_RIM, gates)
