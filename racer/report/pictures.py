"""Still pictures of tracks and laps."""

import textwrap
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from racer.report.flights import AID_COLOURS, LINE_COLOUR, flown_in
from racer.report.gate_marks import draw_arrows, draw_flat_signs, draw_gate_sections
from racer.report.incidents import MARKS, Incident
from racer.report.labels import place_labels
from racer.report.scenery_marks import OBSTACLE_COLOUR, obstacle_outlines
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.text import printable
from tracks.base.writing import write_file
from tracks.courses import pack_gates
from tracks.shapes import opening_outlines
from tracks.track import Track, waypoints

_TITLE_COLUMNS = 100
_LEGEND_COLUMNS = 5
_MOST_PIECES = 4000
"""A path has at most this many changes of colour, since each is slow to draw."""
_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


def draw_gates(axes: Axes, track: Track) -> None:
    """Draw the track's gates and obstacles from above, with north up."""
    if track.obstacles:
        north, east, _ = obstacle_outlines(track).T
        axes.plot(east, north, color=OBSTACLE_COLOUR, linewidth=1.2, zorder=0, label="obstacle")
    north, east, _ = opening_outlines(pack_gates(list(track.frames.values()))).T
    axes.plot(east, north, "k", linewidth=2.5)
    axes.set(xlabel="east (m)", ylabel="north (m)", aspect="equal")


def _draw_aids(axes: Axes, line: Array, modes: Array) -> None:
    for aid, colour in AID_COLOURS.items():
        if (flown := flown_in(aid, modes)).any():
            x, y = np.where(flown[:, None], line, np.nan).T
            axes.plot(x, y, color=colour, linewidth=7, zorder=1, label=f"{aid.name.lower()} flew")


def _draw_incidents(top: Axes, side: Axes, along: Array, incidents: Sequence[Incident]) -> None:
    for kind, mark in MARKS.items():
        if chosen := [incident for incident in incidents if incident.kind is kind]:
            north, east, down = np.array([incident.pos for incident in chosen]).T
            distance = along[[incident.sample for incident in chosen]]
            for axes, x, y in ((top, east, north), (side, distance, -down)):
                axes.plot(
                    x,
                    y,
                    mark.matplotlib_marker,
                    markersize=9 * mark.scale,
                    markerfacecolor=mark.colour if mark.is_filled else "none",
                    markeredgecolor="black" if mark.is_filled else mark.colour,
                    markeredgewidth=1 if mark.is_filled else 2,
                    zorder=5,
                    label=kind.value,
                )


def _pieces(samples: int) -> Array:
    """Cut a path into pieces of one colour each. Return a row of sample indices for each piece."""
    stride = samples // _MOST_PIECES + 1
    starts = np.arange(0, samples - 1, stride)
    return np.asarray(np.minimum(starts[:, None] + np.arange(stride + 1), samples - 1))


def _curves(axes: Axes) -> list[Array]:
    return [np.asarray(line.get_xydata()) for line in axes.lines if line.get_linestyle() == "-"]


def lap_picture(
    track: Track,
    title: str,
    pos: Array | None = None,
    speed: Array | None = None,
    modes: Array | None = None,
    next_gate: Array | None = None,
    racing_line: Array | None = None,
    incidents: Sequence[Incident] = (),
) -> Figure:
    """Draw the track from above and from the side, with a flight if there is one.

    The flight is coloured by speed, and edged where its `modes` say that an aid flew. It needs
    its `next_gate`, which tells one pass of a frame from another. The positions of the
    `racing_line` that it meant to fly are dashed over it, and its `incidents` are marked.
    """
    layout = ConstrainedLayoutEngine()
    figure = Figure(figsize=(11, 6), layout=layout)
    figure.suptitle(textwrap.fill(printable(title), _TITLE_COLUMNS), parse_math=False)
    top, side = figure.subplots(1, 2, width_ratios=(1.15, 1))
    points = np.array(waypoints(track.start, track.passes))
    path = points if pos is None else pos
    along = np.cumsum(np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1))
    from_above = path[:, 1::-1]
    from_the_side = np.column_stack([along, -path[:, 2]])
    pieces = _pieces(len(path))
    for axes, line in ((top, from_above), (side, from_the_side)):
        drawn = LineCollection(
            list(line[pieces]),
            array=None if speed is None else speed[pieces[:, 0]],
            linewidth=2.5,
            capstyle="round",
        )
        axes.add_collection(drawn)
        if modes is not None:
            _draw_aids(axes, line, modes)
    if racing_line is not None:
        north, east, _ = racing_line.T
        top.plot(east, north, "--", color=LINE_COLOUR, linewidth=1, label="racing line")
    if speed is not None:
        figure.colorbar(drawn, ax=side, label="speed (m/s)")
    if next_gate is None:
        next_gate = np.arange(len(path)) - 1
    draw_gates(top, track)
    draw_flat_signs(top, track)
    top.plot(*points[0, 1::-1], "o", color="crimson")
    side_labels = draw_gate_sections(side, track, path, along, next_gate)
    _draw_incidents(top, side, along, incidents)
    for z in (track.floor_z, track.ceiling_z):
        if z is not None:
            side.axhline(-z, color="grey")
    top.set_adjustable("datalim")
    top.margins(0.14)
    side.margins(y=0.3)
    side.set(xlabel="distance (m)", ylabel="up (m)")
    if handles := top.get_legend_handles_labels()[0]:
        figure.legend(handles=handles, loc="outside lower center", ncols=_LEGEND_COLUMNS)

    # Labels are kept apart on the paper, so the layout is fixed before they are placed.
    layout.execute(figure)
    figure.set_layout_engine(None)
    top.apply_aspect()
    top.autoscale(False)
    top_labels, arrows = draw_arrows(top, track)
    place_labels(top, top_labels, [from_above, arrows, *_curves(top)])
    place_labels(side, side_labels, [from_the_side, *_curves(side)])
    return figure


def save_new(figure: Figure, path: Path) -> None:
    """Write the figure to a new file, in the format that its suffix names."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(
            f"{path} names no picture format. End it with one of {', '.join(_SUFFIXES)}."
        )
    # It is drawn in memory, since not all of matplotlib's writers report a full disk as an OSError.
    content = BytesIO()
    figure.savefig(content, format=suffix[1:], dpi=100)
    write_file(path, content.getvalue())
