"""One self-contained HTML page on some flights."""

from collections.abc import Iterator
from html import escape
from itertools import chain, cycle, product

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative
from plotly.subplots import make_subplots

from policies.control.aids import Mode
from racer.report.flights import AID_COLOURS, LINE_COLOUR, Flight, flown_in
from racer.wording import aid_shares, report_cells
from tracks.base.arrays import Array
from tracks.base.text import printable
from tracks.courses import pack_gates
from tracks.shapes import opening_outlines

_MOST_SAMPLES = 1500
_REPLAY_FRAMES = 200
_STYLE = """body{font:15px system-ui,sans-serif;max-width:1100px;margin:2em auto;padding:0 1em}
table{border-collapse:collapse}
td,th{padding:.3em .8em;border-bottom:1px solid #ddd;text-align:left}"""

Lines = list[tuple[Flight, dict[str, object], Array]]
"""It holds each flight with its trace style and the indices of the samples to draw."""


def page(flights: list[Flight]) -> str:
    """Return the page's HTML."""
    lines: Lines = [
        (
            flight,
            {"name": _as_text(flight.label), "legendgroup": str(number), "line_color": colour},
            _samples_to_draw(flight),
        )
        for number, (flight, colour) in enumerate(zip(flights, cycle(qualitative.D3)))
    ]
    sections = {
        "Replay (drag to turn, slide to scrub)": _replay(lines),
        "From above, coloured by speed": _top_view(lines),
        "Over time": _over_time(lines),
        "Gate splits": _splits(lines),
        "Where each opening was crossed, seen from the front": _crossings(lines),
    }
    rows = [report_cells(flight.result) for flight in flights]
    cells = [
        [f"<th>{heading}</th>" for heading in rows[0]],
        *([f"<td>{_as_text(c)}</td>" for c in row.values()] for row in rows),
    ]
    title = _as_text(", ".join(dict.fromkeys(f.track.name for f in flights if f.track)) or "Races")
    table = "".join(f"<tr>{''.join(row)}</tr>" for row in cells)
    body = f"<h1>{title}</h1><table>{table}</table>"
    for number, (heading, figure) in enumerate(sections.items()):
        figure.update_layout(
            template="plotly_white",
            margin={"t": 20, "b": 40},
            legend={"orientation": "h", "y": 1.08},
        )
        plot = figure.to_html(
            full_html=False,
            include_plotlyjs=number == 0,
            auto_play=False,
            config={"displaylogo": False},
        )
        body += f"<h2>{heading}</h2>{plot}"
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    return f'<!doctype html><html lang="en">{head}{body}</html>'


def _as_text(name: str) -> str:
    """Escape a name for the page, and for Plotly, which reads names as markup too."""
    return escape(printable(name), quote=False)


def _samples_to_draw(flight: Flight) -> Array:
    """Thin a long flight, but keep every handover, so that no aid's stretch is lost."""
    evenly = np.arange(0, len(flight.t), len(flight.t) // _MOST_SAMPLES + 1)
    handovers = np.flatnonzero(np.abs(np.diff(flight.modes)) > 0)
    return np.unique(np.concatenate([evenly, handovers, handovers + 1]))


def _aid_paths(lines: Lines) -> Iterator[tuple[Array, dict[str, object]]]:
    """Yield the path that each aid flew in each flight, with NaN in its gaps, and its style."""
    for (flight, style, drawn), (aid, colour) in product(lines, AID_COLOURS.items()):
        if (flown := flown_in(aid, flight.modes)).any():
            name = aid.name.lower()
            aid_style = {
                "name": f"{name} flew {aid_shares(flight.result)[name]:.1%} of {style['name']}",
                "mode": "lines",
                "line_color": colour,
                "line_width": 10,
                "opacity": 0.5,
            }
            yield np.where(flown[:, None], flight.pos, np.nan)[drawn], style | aid_style


def _racing_lines(lines: Lines) -> Iterator[tuple[Array, dict[str, object]]]:
    """Yield the line that was planned for each flight that has one, and its style."""
    for flight, style, _ in lines:
        if flight.line is not None:
            line_style = {
                "name": f"racing line of {style['name']}",
                "mode": "lines",
                "line_color": LINE_COLOUR,
                "line_dash": "dash",
            }
            yield flight.line, style | line_style


def _gate_outlines(lines: Lines) -> Array:
    tracks = {flight.track for flight, _, _ in lines if flight.track}
    return opening_outlines(
        pack_gates([gate for track in tracks for gate in track.frames.values()])
    )


def _in_space(points: Array, **style: object) -> go.Scatter3d:
    return go.Scatter3d(x=points[:, 1], y=points[:, 0], z=-points[:, 2], **style)


def _replay(lines: Lines) -> go.Figure:
    times = np.linspace(0, max(flight.t[-1] for flight, _, _ in lines), _REPLAY_FRAMES)
    positions = np.array(
        [[np.interp(times, f.t, axis) for axis in f.pos.T] for f, _, _ in lines]
    ).transpose(2, 0, 1)
    marker = {"size": 6, "color": [style["line_color"] for _, style, _ in lines]}
    paths = [
        _in_space(f.pos[drawn], mode="lines", line_width=3, **style) for f, style, drawn in lines
    ]
    marks = chain(_aid_paths(lines), _racing_lines(lines))
    paths += [_in_space(path, **style) for path, style in marks]
    gates = _in_space(
        _gate_outlines(lines), mode="lines", line={"color": "black", "width": 5}, showlegend=False
    )
    frames = [
        go.Frame(data=[_in_space(now)], traces=[0], name=str(n)) for n, now in enumerate(positions)
    ]
    figure = go.Figure(
        [_in_space(positions[0], mode="markers", marker=marker, showlegend=False), gates, *paths],
        frames=frames,
    )
    jump = {"mode": "immediate", "frame": {"duration": 0}, "transition": {"duration": 0}}
    play = {
        "frame": {"duration": 1000 * times[1]},
        "transition": {"duration": 0},
        "fromcurrent": True,
    }
    steps = [
        {"label": f"{t:.1f} s", "method": "animate", "args": [[str(n)], jump]}
        for n, t in enumerate(times)
    ]
    buttons = [
        {"label": "Play", "method": "animate", "args": [None, play]},
        {"label": "Pause", "method": "animate", "args": [[None], jump]},
    ]
    axes = {
        "xaxis_title": "east (m)",
        "yaxis_title": "north (m)",
        "zaxis_title": "up (m)",
        "zaxis_nticks": 3,
    }
    return figure.update_layout(
        height=600,
        scene={
            "aspectmode": "data",
            "uirevision": 1,
            "camera_eye": {"x": 3.2, "y": -2.6, "z": 2.4},
            **axes,
        },
        sliders=[{"steps": steps, "ticklen": 0, "minorticklen": 0}],
        updatemenus=[{"type": "buttons", "buttons": buttons}],
    )


def _top_view(lines: Lines) -> go.Figure:
    gates = _gate_outlines(lines)
    figure = go.Figure(
        go.Scatter(x=gates[:, 1], y=gates[:, 0], mode="lines", line_color="black", showlegend=False)
    )
    for path, style in chain(_aid_paths(lines), _racing_lines(lines)):
        figure.add_scatter(x=path[:, 1], y=path[:, 0], **style)
    for flight, style, drawn in lines:
        marker = {"color": flight.speed[drawn], "coloraxis": "coloraxis", "size": 4}
        figure.add_scatter(
            x=flight.pos[drawn, 1], y=flight.pos[drawn, 0], mode="markers", marker=marker, **style
        )
    axes = {"xaxis_title": "east (m)", "yaxis_title": "north (m)", "yaxis_scaleanchor": "x"}
    return figure.update_layout(
        height=600, coloraxis={"colorscale": "Viridis", "colorbar_title": "m/s"}, **axes
    )


def _over_time(lines: Lines) -> go.Figure:
    titles = ("flown by", "speed (m/s)", "throttle", "roll (rad/s)", "pitch (rad/s)", "yaw (rad/s)")
    figure = make_subplots(len(titles), 1, shared_xaxes=True, vertical_spacing=0.03)
    for row, title in enumerate(titles):
        figure.update_yaxes(title_text=title, row=row + 1)
        for flight, style, drawn in lines:
            values = (flight.modes, flight.speed, flight.throttle, *flight.rates.T)[row]
            figure.add_scatter(
                x=flight.t[drawn],
                y=values[drawn],
                mode="lines",
                line_shape="hv" if row == 0 else "linear",
                showlegend=row == 1,
                row=row + 1,
                col=1,
                **style,
            )
    figure.update_yaxes(
        tickvals=[mode.value for mode in Mode],
        ticktext=[mode.name.lower() for mode in Mode],
        range=(-0.5, len(Mode) - 0.5),
        row=1,
    )
    return figure.update_xaxes(title_text="time (s)", row=len(titles)).update_layout(height=840)


def passes(flight: Flight) -> tuple[Array, Array, Array]:
    """Return the numbers of the gates that were passed, the times, and the points of crossing.

    A point runs from −1 to 1 across its opening, rightward and upward.
    """
    after = np.flatnonzero(np.diff(flight.next_gate) > 0) + 1
    numbers = flight.next_gate[after] - 1
    if not flight.track or not (numbers < len(flight.track.passes)).all():
        return numbers, flight.t[after], np.full((len(after), 2), np.nan)
    gates = pack_gates(flight.track.passes)[numbers]
    vel = flight.vel[after]
    offset = flight.pos[after] - gates["centre"]
    since_s = (offset * gates["normal"]).sum(axis=1) / np.maximum(
        (vel * gates["normal"]).sum(axis=1), 0.5
    )
    offset = offset - vel * since_s[:, None]
    where = np.column_stack([-(offset * gates[axis]).sum(axis=1) for axis in ("across", "down")])
    return numbers, flight.t[after] - since_s, where / gates["half_size"][:, ::2]


def _splits(lines: Lines) -> go.Figure:
    figure = go.Figure()
    for flight, style, _ in lines:
        numbers, times, _ = passes(flight)
        figure.add_scatter(
            x=numbers + 1, y=np.diff(times, prepend=0), mode="lines+markers", **style
        )
    return figure.update_layout(
        height=350,
        xaxis_title="gate",
        yaxis_title="time since the gate before (s)",
        yaxis_rangemode="tozero",
    )


def _crossings(lines: Lines) -> go.Figure:
    figure = go.Figure().add_shape(type="rect", x0=-1, y0=-1, x1=1, y1=1, line_width=4)
    for flight, style, _ in lines:
        numbers, _, where = passes(flight)
        figure.add_scatter(
            x=where[:, 0],
            y=where[:, 1],
            text=numbers + 1,
            mode="markers+text",
            textposition="top center",
            **style,
        )
    return figure.update_layout(height=500, xaxis_title="in half-openings", yaxis_scaleanchor="x")
