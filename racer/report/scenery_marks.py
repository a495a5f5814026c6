"""A track's obstacles as wire frames, for the pictures and the page."""

from itertools import combinations, pairwise, product

import numpy as np

from tracks.base.arrays import Array
from tracks.boxes import BOX_KIND, CYLINDER, SPHERE
from tracks.scenery import obstacles_near, tree_of
from tracks.track import Track, waypoints

OBSTACLE_COLOUR = "tan"
_NEAR_M = 10.0
_MOST_DRAWN = 1000
"""Of the obstacles that near to a leg, about so many of the nearest are drawn."""
_GAP = np.full((1, 3), np.nan)


def _strokes(lines: list[Array]) -> Array:
    return np.vstack([part for line in lines for part in (line, _GAP)])


_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_ANGLES = np.linspace(0, 2 * np.pi, 17)
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])
_DOWN = np.array([0.0, 0.0, 1.0])
_WIRES = {
    BOX_KIND: _strokes([np.array([a, b]) for a, b in combinations(_CORNERS, 2) if a @ b == 1]),
    CYLINDER: _strokes(
        [_RING - _DOWN, _RING + _DOWN, *(np.array([at - _DOWN, at + _DOWN]) for at in _RING[:-1:4])]
    ),
    SPHERE: _strokes([np.roll(_RING, turn, axis=1) for turn in range(3)]),
}
"""Each kind's wire frame spans −1 to 1 along its own axes."""


def obstacle_outlines(track: Track) -> Array:
    """Return (points, 3) that outline the obstacles near the legs, with NaN to break the line."""
    if not track.obstacles:
        return np.zeros((0, 3))
    tree = tree_of(track.obstacles)
    legs = sorted(set(pairwise(waypoints(track.start, track.passes))))
    each = max(_MOST_DRAWN // len(legs), 1)
    near = [obstacles_near(tree, start, end, _NEAR_M)[:each] for start, end in np.array(legs)]
    boxes = {box.tobytes(): box for box in np.concatenate(near)}.values()
    wires = [box["centre"] + _WIRES[box["kind"]] * box["half_size"] @ box["axes"] for box in boxes]
    return np.vstack([_GAP, *wires])
