"""Labels on a picture, placed so that none covers another."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tracks.base.arrays import Array

_FONT_PT = 9
_GAP_PT = 2
"""This much is left free round each label."""
_DISTANCES_PT = np.array([4, 9, 14, 21, 29, 38, 48, 60, 75, 92, 110, 130])
_ANGLES = np.radians(np.arange(90, 450, 22.5))
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
"""A label is tried at each of these distances from its anchor, in each of these directions."""
_INK_COST_PT = 60
"""A label moves up to this much farther away in order not to cover a curve."""
_FORBIDDEN = 1e4


class Label(NamedTuple):
    """A text, and the point of the data that it names."""

    text: str
    anchor: Array


def place_labels(axes: Axes, labels: list[Label], curves: list[Array]) -> None:
    """Write each label at the nearest free place, with a thin line to its anchor.

    The labels stay inside the axes, whose size and limits must be final. Where they can, they also
    keep off the `curves`, each of which is (n, 2) points of the data, with NaN at its gaps.
    """
    px_per_pt = axes.figure.dpi / 72
    to_data = axes.transData.inverted()
    anchors = axes.transData.transform(np.reshape([label.anchor for label in labels], (-1, 2)))
    ink = _ink_table(axes, curves)
    lower, upper = axes.bbox.get_points()
    distances = np.repeat(_DISTANCES_PT, len(_DIRECTIONS))
    directions = np.tile(_DIRECTIONS, (len(_DISTANCES_PT), 1))
    taken_centres = np.empty((0, 2))
    taken_halves = np.empty((0, 2))
    leaders = []
    for label, anchor in zip(labels, anchors, strict=True):
        text = axes.text(0, 0, label.text, size=_FONT_PT, ha="center", va="center", zorder=6)
        half = np.array(text.get_window_extent().size) / 2 + _GAP_PT * px_per_pt
        # Each candidate box has a point of its edge at the end of a leader line.
        ends = anchor + directions * (distances * px_per_pt)[:, None]
        centres = ends + directions / np.abs(directions / half).max(axis=1, keepdims=True)

        outside = ((centres - half < lower) | (centres + half > upper)).any(axis=1)
        apart = np.abs(centres[:, None] - taken_centres) >= half + taken_halves
        overlaps = (~apart.any(axis=2)).sum(axis=1)
        covers_ink = _covers_ink(ink, centres - half, centres + half)
        best = np.argmin(distances + _INK_COST_PT * covers_ink + _FORBIDDEN * (overlaps + outside))

        text.set_position(tuple(to_data.transform(centres[best])))
        leaders.append(to_data.transform([anchor, ends[best]]))
        taken_centres = np.vstack([taken_centres, centres[best]])
        taken_halves = np.vstack([taken_halves, half])
    axes.add_collection(
        LineCollection(leaders, colors="grey", linewidths=0.6, gid="leaders"), autolim=False
    )


def _ink_table(axes: Axes, curves: list[Array]) -> Array:
    """Return the summed-area table of the figure's pixels that the curves cross, by x and y."""
    size = np.ceil(axes.figure.bbox.size).astype(int)
    ink = np.zeros(size, bool)
    for curve in curves:
        pixels = axes.transData.transform(curve)
        steps = np.diff(pixels, axis=0, append=pixels[-1:])
        counts = np.ceil(np.nan_to_num(np.linalg.norm(steps, axis=1))).astype(int)
        segment = np.repeat(np.arange(len(steps)), counts)
        fraction = (np.arange(len(segment)) - (np.cumsum(counts) - counts)[segment]) / counts[
            segment
        ]
        x, y = (
            (pixels[segment] + fraction[:, None] * steps[segment]).clip(0, size - 1).astype(int).T
        )
        ink[x, y] = True
    return ink.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)


def _covers_ink(table: Array, lower: Array, upper: Array) -> Array:
    """Tell for each box, given by two corners in pixels, whether a curve crosses it."""
    last = np.subtract(table.shape, 1)
    left, bottom = lower.clip(0, last).astype(int).T
    right, top = upper.clip(0, last).astype(int).T
    inside = table[right, top] - table[left, top] - table[right, bottom] + table[left, bottom]
    return np.asarray(inside > 0)
