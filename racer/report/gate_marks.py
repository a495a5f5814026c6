"""What a picture tells of each gate: its direction of flight, its number and its height."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from racer.report.flights import closest_approach
from racer.report.labels import Label
from tracks.base.arrays import Array
from tracks.courses import pack_gates
from tracks.track import Track, waypoints

_MOST_NUMBERS = 40
_FLAT = np.cos(np.radians(30))
"""A gate counts as flat if its unit normal has at least this vertical part."""
_FLAT_MARKERS = {"up": r"$\odot$", "down": r"$\otimes$"}
"""These are the usual signs for a vector out of the page and into it."""
_ARROW_IN = 0.24
_LEAST_NUMBERED_ARROW_IN = 0.14
_ARROW_PER_LEG = 0.4
"""Where gates stand close together on the paper, an arrow is this part of the median leg."""
_ARROW_STYLE: dict[str, Any] = {
    "angles": "xy",
    "scale_units": "xy",
    "scale": 1,
    "units": "inches",
    "width": 0.014,
    "headwidth": 5.5,
    "headlength": 6,
    "headaxislength": 5,
}
_COLOUR = "black"
_STACKED_M = 0.5
"""Gates whose centres are this close, seen from above, share a place."""
_REACHED_M = 1.0
"""A path that comes this near a frame has reached it, even if it does not pass it."""


def _numbered(count: int) -> range:
    """Return the indices of the gates that get a number. A long track has one at every nth."""
    return range(0, count, (count - 1) // _MOST_NUMBERS + 1)


def _vertical_ways(gates: Array) -> Array:
    """Return "up" or "down" for each flat `GATE`, and an empty string for each other one."""
    down = gates["normal"][:, 2]
    return np.select([down <= -_FLAT, down >= _FLAT], ["up", "down"], "")


def _text(index: int, way: str) -> str:
    return f"{index + 1} {way}".strip()


def draw_flat_signs(top: Axes, track: Track) -> None:
    """Show from above whether each flat gate is flown up or down."""
    gates = pack_gates(track.gates)
    ways = _vertical_ways(gates)
    sizes_pt = np.full(len(gates), 4)
    sizes_pt[_numbered(len(gates))] = 11
    for way, marker in _FLAT_MARKERS.items():
        if (chosen := ways == way).any():
            north, east, _ = gates["centre"][chosen].T
            signs = top.scatter(east, north, sizes_pt[chosen] ** 2, _COLOUR, marker=marker)
            signs.set(linewidth=0.3, zorder=3, label=f"flown {way}")


def draw_arrows(top: Axes, track: Track) -> tuple[list[Label], Array]:
    """Draw from above an arrow out of each opening that is not flat, in its direction of flight.

    A frame that is flown both ways gets two. Arrows are sized on the paper, so the axes' size and
    limits must be final.

    Returns:
        The numbers of the list's entries, and the arrows as one curve. Where entries share a place,
        each number is at the tip of its own arrow.
    """
    gates = pack_gates(track.gates)
    ways = _vertical_ways(gates)
    numbered = _numbered(len(gates))
    metres_per_in = np.ptp(top.get_xlim()) * top.figure.dpi / top.bbox.width
    route = np.array(waypoints(track.start, track.gates))
    leg_in = np.median(np.linalg.norm(np.diff(route, axis=0), axis=1)) / metres_per_in
    lengths_in = np.full(len(gates), min(_ARROW_PER_LEG * leg_in, _ARROW_IN))
    lengths_in[numbered] = lengths_in[numbered].clip(min=_LEAST_NUMBERED_ARROW_IN)

    has_arrow = ways == ""
    tails = gates["centre"][:, 1::-1]
    arrows = gates["heading"][:, 1::-1] * (has_arrow * lengths_in * metres_per_in)[:, None]
    top.quiver(*tails[has_arrow].T, *arrows[has_arrow].T, color=_COLOUR, zorder=3, **_ARROW_STYLE)
    tips = tails + arrows
    labels = []
    for index in numbered:
        shares_its_place = (np.linalg.norm(tails - tails[index], axis=1) < _STACKED_M).sum() > 1
        anchor = tips[index] if shares_its_place else tails[index]
        labels.append(Label(_text(index, ways[index]), anchor))
    return labels, np.stack([tails, tips, np.full_like(tips, np.nan)], axis=1).reshape(-1, 2)


def draw_gate_sections(
    side: Axes, track: Track, path: Array, along: Array, next_gate: Array
) -> list[Label]:
    """Draw each opening edge-on, where the path came nearest to it, and return the passes' numbers.

    `along` is the distance flown at each point of `path`, and `next_gate` the pass that was due.
    """
    indices = [index for index in _numbered(len(track.passes)) if index <= next_gate.max()]
    gates = pack_gates([track.passes[index] for index in indices])
    sections = np.full((len(gates), 3, 2), np.nan)  # The third point breaks the line.
    labels = []
    for index, gate, way, section in zip(
        indices, gates, _vertical_ways(gates), sections, strict=True
    ):
        sample = closest_approach(path, next_gate, index, gate["centre"])
        distance = np.linalg.norm(path[sample] - gate["centre"])
        if index == next_gate.max() and distance > gate["bounding_radius"] + _REACHED_M:
            continue  # The race ended on the way there.
        centre = np.array([along[sample], -gate["centre"][2]])
        # The section is at right angles to the direction of flight.
        north, east, down = gate["normal"]
        half = gate["half_size"][2] * np.array([down, np.hypot(north, east)])
        section[:2] = (centre - half, centre + half)
        labels.append(Label(_text(index, way), centre + half))
    side.plot(*sections.reshape(-1, 2).T, color=_COLOUR)
    return labels
