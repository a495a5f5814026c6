"""Still pictures of tracks and laps."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from tracks.courses import pack_gates
from tracks.errors import InputError
from tracks.jit import Array
from tracks.track import Track

_RING = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1), (np.nan, np.nan)])
_MOST_NUMBERS = 40


def openings(track: Track) -> Array:
    """(points, 3): every opening's outline, with NaN between them."""
    gates = pack_gates(track.gates)
    spans = np.stack([gates["across"], gates["down"]], axis=1) * gates["half_size"][:, ::2, None]
    return np.asarray(gates["centre"][:, None] + _RING @ spans).reshape(-1, 3)


def draw_gates(axes: Axes, track: Track) -> None:
    """From above, with north up."""
    north, east, _ = openings(track).T
    axes.plot(east, north, "k", linewidth=2.5)
    axes.set(xlabel="east (m)", ylabel="north (m)", aspect="equal")


def lap_picture(
    track: Track, title: str, pos: Array | None = None, speed: Array | None = None
) -> Figure:
    """The track from above and from the side, with a flight coloured by speed if there is one."""
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    top, side = figure.subplots(1, 2, width_ratios=(1, 1.1))
    points = np.array([track.start.position, *(gate.position for gate in track.gates)])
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
    if speed is not None:
        figure.colorbar(drawn, ax=side, label="speed (m/s)")
    draw_gates(top, track)
    top.plot(*points[0, 1::-1], "o", color="crimson")
    for number in range(0, len(track.gates), len(track.gates) // _MOST_NUMBERS + 1):
        gate = track.gates[number]
        top.annotate(
            str(number + 1), gate.position[1::-1], xytext=(9, 6), textcoords="offset points"
        )
        at = along[np.linalg.norm(path - gate.position, axis=1).argmin()]
        side.plot([at, at], np.array([-1, 1]) * gate.height / 2 - gate.position[2], "k")
    for z in filter(lambda z: z is not None, (track.floor_z, track.ceiling_z)):
        side.axhline(-(z or 0), color="grey")
    top.set_adjustable("datalim")
    top.margins(0.12)
    side.margins(y=0.3)
    side.set(xlabel="distance (m)", ylabel="up (m)")
    return figure


def save_new(figure: Figure, path: Path) -> None:
    try:
        with path.open("xb") as file:
            figure.savefig(file, format="png", dpi=100)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another --out.") from error
