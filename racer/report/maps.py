"""The page's plots of where the flights went: the 3-D replay and the view from above."""

from collections.abc import Iterator
from itertools import chain, product

import numpy as np
import plotly.graph_objects as go

from racer.report.flights import AID_COLOURS, LINE_COLOUR, flown_in
from racer.report.scenery_marks import OBSTACLE_COLOUR, obstacle_outlines
from racer.report.series import Series, Style, as_text, incident_keys, incident_marks
from racer.wording import aid_shares
from tracks.base.arrays import Array
from tracks.courses import pack_gates
from tracks.shapes import opening_outlines

_REPLAY_FRAMES = 200


def _aid_paths(series: list[Series]) -> Iterator[tuple[Array, Style]]:
    """Yield the path that each aid flew in each flight, with NaN in its gaps, and its style."""
    for each, (aid, colour) in product(series, AID_COLOURS.items()):
        flight = each.flight
        if (flown := flown_in(aid, flight.modes)).any():
            name = aid.name.lower()
            style = each.entry(
                f"{name} flew {aid_shares(flight.result)[name]:.1%} of flight {each.number}",
                mode="lines",
                line_color=colour,
                line_width=14,
                opacity=0.5,
            )
            yield np.where(flown[:, None], flight.pos, np.nan)[each.drawn], style


def _racing_lines(series: list[Series]) -> Iterator[tuple[Array, Style]]:
    """Yield the line that was planned for each flight that has one, and its style."""
    for each in series:
        if each.flight.line is not None:
            name = f"racing line of {as_text(each.flight.racer)} in flight {each.number}"
            style = each.entry(name, mode="lines", line_color=LINE_COLOUR, line_dash="dash")
            yield each.flight.line, style


def _incident_points(series: list[Series], size: int) -> Iterator[tuple[Array, Style]]:
    """Yield the places of each flight's contacts and missed gates, and then the key to them."""
    for _, incidents, style in incident_marks(series, size):
        yield np.array([incident.pos for incident in incidents]), style
    for style in incident_keys(series):
        yield np.full((1, 3), np.nan), style


def _gate_outlines(series: list[Series]) -> Array:
    tracks = {each.flight.track for each in series if each.flight.track}
    return opening_outlines(
        pack_gates([gate for track in tracks for gate in track.frames.values()])
    )


def _obstacles(series: list[Series]) -> Iterator[tuple[Array, Style]]:
    """Yield the outlines of each track's obstacles, and their style."""
    for track in dict.fromkeys(each.flight.track for each in series):
        if track and track.obstacles:
            style: Style = {"name": "obstacles", "mode": "lines", "line_color": OBSTACLE_COLOUR}
            yield obstacle_outlines(track), style


def _in_space(points: Array, **style: object) -> go.Scatter3d:
    return go.Scatter3d(x=points[:, 1], y=points[:, 0], z=-points[:, 2], **style)


def _from_above(points: Array, **style: object) -> go.Scatter:
    return go.Scatter(x=points[:, 1], y=points[:, 0], **style)


def replay(series: list[Series]) -> go.Figure:
    """Plot the flights in 3-D, with a slider that moves a marker along each."""
    flights = [each.flight for each in series]
    times = np.linspace(0, max(flight.t[-1] for flight in flights), _REPLAY_FRAMES)
    positions = np.array(
        [[np.interp(times, flight.t, axis) for axis in flight.pos.T] for flight in flights]
    ).transpose(2, 0, 1)
    drones = _in_space(
        positions[0],
        mode="markers+text",
        text=[str(each.number) for each in series],
        marker_size=6,
        marker_color=[each.colour for each in series],
        marker_symbol=[each.symbol for each in series],
        showlegend=False,
    )
    gates = _in_space(
        _gate_outlines(series), mode="lines", line={"color": "black", "width": 5}, showlegend=False
    )
    paths = [
        _in_space(each.flight.pos[each.drawn], mode="lines", line_width=3, **each.style)
        for each in series
    ]
    under = chain(_obstacles(series), _aid_paths(series), _racing_lines(series))
    marks = chain(under, _incident_points(series, size=8))
    paths += [_in_space(points, **style) for points, style in marks]
    frames = [
        go.Frame(data=[_in_space(now)], traces=[0], name=str(n)) for n, now in enumerate(positions)
    ]
    figure = go.Figure([drones, gates, *paths], frames=frames)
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
        "zaxis_showbackground": False,  # It would hide half of a mark on the ground.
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


def top_view(series: list[Series]) -> go.Figure:
    """Plot the flights from above, coloured by speed. Several are edged in their own colours."""
    gates = _from_above(_gate_outlines(series), mode="lines", line_color="black", showlegend=False)
    under = chain(_obstacles(series), _aid_paths(series), _racing_lines(series))
    traces = [_from_above(points, **style) for points, style in under]
    traces += [
        _from_above(
            each.flight.pos[each.drawn],
            mode="lines+markers" if len(series) > 1 else "markers",
            line_width=7,
            marker={"color": each.flight.speed[each.drawn], "coloraxis": "coloraxis", "size": 4},
            **each.style,
        )
        for each in series
    ]
    traces.append(gates)
    traces += [_from_above(points, **style) for points, style in _incident_points(series, size=12)]
    axes = {"xaxis_title": "east (m)", "yaxis_title": "north (m)", "yaxis_scaleanchor": "x"}
    return go.Figure(traces).update_layout(
        height=600, coloraxis={"colorscale": "Viridis", "colorbar_title": "m/s"}, **axes
    )
