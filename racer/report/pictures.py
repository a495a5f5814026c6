"""Still pictures of tracks and laps."""

import textwrap
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from racer.report.flights import AID_COLOURS, LINE_COLOUR, flown_in
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.text import printable
from tracks.base.writing import write_file
from tracks.courses import pack_gates
from tracks.shapes import opening_outlines
from tracks.track import Track, waypoints

_MOST_NUMBERS = 40
_TITLE_COLUMNS = 80
_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


def draw_gates(axes: Axes, track: Track) -> None:
    """Draw the track's gates from above, with north up."""
    north, east, _ = opening_outlines(pack_gates(list(track.frames.values()))).T
    axes.plot(east, north, "k", linewidth=2.5)
    axes.set(xlabel="east (m)", ylabel="north (m)", aspect="equal")


def _number_gates(axes: Axes, track: Track) -> None:
    """Number the list's entries. Those of one frame, or of one stack, share a label."""
    labels: dict[tuple[float, float], list[str]] = {}
    for index in range(0, len(track.gates), len(track.gates) // _MOST_NUMBERS + 1):
        north, east, _ = track.gates[index].position
        labels.setdefault((east, north), []).append(str(index + 1))
    for place, numbers in labels.items():
        label = axes.annotate(", ".join(numbers), place, xytext=(9, 6), textcoords="offset points")
        label.set_in_layout(False)


def _draw_aids(axes: Axes, line: Array, modes: Array) -> None:
    for aid, colour in AID_COLOURS.items():
        if (flown := flown_in(aid, modes)).any():
            x, y = np.where(flown[:, None], line, np.nan).T
            axes.plot(x, y, color=colour, linewidth=7, zorder=1, label=f"{aid.name.lower()} flew")


def lap_picture(
    track: Track,
    title: str,
    pos: Array | None = None,
    speed: Array | None = None,
    modes: Array | None = None,
    next_gate: Array | None = None,
    racing_line: Array | None = None,
) -> Figure:
    """Draw the track from above and from the side, with a flight if there is one.

    The flight is coloured by speed, and edged where its `modes` say that an aid flew. It needs
    its `next_gate`, which tells one pass of a frame from another. The positions of the
    `racing_line` that it meant to fly are dashed over it.
    """
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    figure.suptitle(textwrap.fill(printable(title), _TITLE_COLUMNS), parse_math=False)
    top, side = figure.subplots(1, 2, width_ratios=(1, 1.1))
    points = np.array(waypoints(track.start, track.passes))
    path = points if pos is None else pos
    along = np.cumsum(np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1))
    for axes, line in ((top, path[:, 1::-1]), (side, np.column_stack([along, -path[:, 2]]))):
        drawn = LineCollection(
            list(np.stack([line[:-1], line[1:]], axis=1)),
            array=speed,
            linewidth=2.5,
            capstyle="round",
        )
        axes.add_collection(drawn)
        if modes is not None:
            _draw_aids(axes, line, modes)
    if racing_line is not None:
        north, east, _ = racing_line.T
        top.plot(east, north, "--", color=LINE_COLOUR, linewidth=1, label="racing line")
    if top.lines:
        figure.legend(handles=list(top.lines), loc="outside lower center", ncols=len(top.lines))
    if speed is not None:
        figure.colorbar(drawn, ax=side, label="speed (m/s)")
    draw_gates(top, track)
    top.plot(*points[0, 1::-1], "o", color="crimson")
    _number_gates(top, track)
    if next_gate is None:
        next_gate = np.arange(len(path)) - 1
    for number in range(0, len(track.passes), len(track.passes) // _MOST_NUMBERS + 1):
        gate = track.passes[number]
        if (on_leg := next_gate == number).any():
            at = along[on_leg][np.linalg.norm(path[on_leg] - gate.position, axis=1).argmin()]
            side.plot([at, at], np.array([-1, 1]) * gate.height / 2 - gate.position[2], "k")
    for z in (track.floor_z, track.ceiling_z):
        if z is not None:
            side.axhline(-z, color="grey")
    top.set_adjustable("datalim")
    top.margins(0.12)
    side.margins(y=0.3)
    side.set(xlabel="distance (m)", ylabel="up (m)")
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
