"""Pictures like the paper's Figures 5 to 7, 9 and 10."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from offline.hjb.solver import Solution
from offline.paper.experiments import ONE_GATE, Flights
from racer.report.pictures import draw_gates
from tracks.base.arrays import Array
from tracks.track import OPENING_M, OUTER_RATIO, Track

_ALONG = "y, along the gate's axis (m)"
_ACROSS = "x, across (m)"
_BELOW = "z, down (m)"


def _panels(count: int, height: float, title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(12, height), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def _draw_one_gate(axes: Axes, upward: str) -> None:
    for side in (-1, 1):
        axes.plot([0, 0], side * OPENING_M / 2 * np.array([1, OUTER_RATIO]), "k", linewidth=4)
    axes.set(xlabel=_ALONG, ylabel=upward, aspect="equal")
    axes.yaxis.set_inverted(True)


def value_function(solution: Solution, speed_m_s: float = 6.0) -> Figure:
    """Draw the value function at one forward speed, at the gate's plane and from above."""
    figure, (front, top) = _panels(
        2, 5, f"The HJB value function, flying straight ahead at {speed_m_s:g} m/s"
    )
    x, y, z, vx, vy, vz = solution.policy.axes
    values = solution.values[..., len(vx) // 2, np.abs(vy - speed_m_s).argmin(), len(vz) // 2]
    front.pcolormesh(x, z, values[:, -1].T, vmin=0, vmax=10, shading="nearest")
    for size in (OPENING_M, OPENING_M * OUTER_RATIO):
        front.add_patch(
            Rectangle((-size / 2, -size / 2), size, size, fill=False, color="deeppink", linewidth=2)
        )
    front.set(
        xlim=(-2, 2),
        ylim=(2, -2),
        aspect="equal",
        xlabel=_ACROSS,
        ylabel=_BELOW,
        title="At the gate: target and avoid sets",
    )
    mesh = top.pcolormesh(y, x, values[..., len(z) // 2], vmin=0, vmax=10, shading="gouraud")
    _draw_one_gate(top, _ACROSS)
    top.set_title("From above, at the gate's height")
    figure.colorbar(mesh, ax=top, label="time to the gate plus terminal cost (s)")
    return figure


def growing_region(regions: list[tuple[Array, Array, Array]]) -> Figure:
    """Draw start regions, each given as its lower bounds, its upper bounds and some paths."""
    figure, panels = _panels(
        len(regions), 4.5, "The start region grows in training; the paths are the trained hjb-rl's"
    )
    for axes, (low, high, paths) in zip(panels, regions, strict=True):
        axes.add_patch(Rectangle((low[1], low[0]), high[1] - low[1], high[0] - low[0], alpha=0.15))
        axes.plot(paths[..., 1], paths[..., 0], linewidth=1)
        _draw_one_gate(axes, _ACROSS)
        axes.set(xlim=(-13.5, 1), ylim=(7, -7))
    return figure


def from_one_start(flights: dict[str, tuple[float, Array]]) -> Figure:
    """Draw each policy's path from the same start, labelled with its time."""
    figure, (side, top) = _panels(2, 3.8, f"Through {ONE_GATE.name} from the same start, unaided")
    for name, (time_s, path) in flights.items():
        side.plot(
            path[:, 1],
            path[:, 2],
            label=f"{name}: {f'{time_s:.2f} s' if np.isfinite(time_s) else 'misses'}",
        )
        top.plot(path[:, 1], path[:, 0])
    for axes, upward, title in ((side, _BELOW, "From the side"), (top, _ACROSS, "From above")):
        _draw_one_gate(axes, upward)
        axes.set(title=title, xlim=(-11, 1), ylim=(3, -3))
    side.legend()
    return figure


def best_races(track: Track, flights: dict[str, Flights]) -> Figure:
    """Draw each policy's best race from above: the most gates, fewest contacts and least time."""
    figure, [axes] = _panels(1, 9, f"Each policy's best race on {track.name}, without recovery")
    figure.set_figwidth(8)
    for name, (results, paths) in flights.items():
        best = np.lexsort(
            (results.time_s, results.scores["collisions"], -results.scores["passed"])
        )[0]
        race = results.summary(best)
        gates = f"{race['gates_passed']} of {race['gates_total']} gates"
        outcome = f"{race['total_s']:.2f} s" if results.complete[best] else gates
        outcome += f", {race['policy_share']:.0%} flown by the policy"
        axes.plot(paths[:, best, 1], paths[:, best, 0], linewidth=1.2, label=f"{name}: {outcome}")
    draw_gates(axes, track)
    axes.legend(loc="center")
    return figure


def varied_gates(track: Track, path: Array) -> Figure:
    """Draw one path through gates of different sizes, from above and unrolled from the side."""
    figure, (top, side) = _panels(2, 6, "hjb-rl through gates of different sizes")
    top.plot(path[:, 1], path[:, 0])
    draw_gates(top, track)
    path = path[np.isfinite(path[:, 0])]
    flown = np.cumsum(np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1))
    side.plot(flown, path[:, 2])
    for gate in track.gates:
        at = flown[np.linalg.norm(path - gate.position, axis=1).argmin()]
        side.plot(
            [at, at], gate.position[2] + np.array([-1, 1]) * gate.height / 2, "k", linewidth=2.5
        )
    side.set(xlabel="distance flown (m)", ylabel=_BELOW)
    side.invert_yaxis()
    return figure
