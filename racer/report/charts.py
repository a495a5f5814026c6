"""The page's charts: the flights over time, their gate splits, and where they crossed each gate."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from policies.control.aids import Mode
from racer.report.flights import Flight
from racer.report.series import Series, incident_keys, incident_marks
from tracks.base.arrays import Array
from tracks.courses import pack_gates

_SIGNALS = ("flown by", "speed (m/s)", "throttle", "roll (rad/s)", "pitch (rad/s)", "yaw (rad/s)")


def _signals(flight: Flight) -> tuple[Array, ...]:
    """Return the flight's values for each of `_SIGNALS`."""
    return (flight.modes, flight.speed, flight.throttle, *flight.rates.T)


def over_time(series: list[Series]) -> go.Figure:
    """Plot who flew, the speed, the throttle and the rates, with each incident on each curve."""
    figure = make_subplots(len(_SIGNALS), 1, shared_xaxes=True, vertical_spacing=0.03)
    for index, title in enumerate(_SIGNALS):
        cell = {"row": index + 1, "col": 1}
        figure.update_yaxes(title_text=title, **cell)
        for each in series:
            figure.add_scatter(
                x=each.flight.t[each.drawn],
                y=_signals(each.flight)[index][each.drawn],
                mode="lines",
                line_shape="hv" if index == 0 else "linear",
                showlegend=index == 1,
                **cell,
                **each.style,
            )
        for flight, incidents, style in incident_marks(series, size=9):
            samples = [incident.sample for incident in incidents]
            values = _signals(flight)[index]
            figure.add_scatter(x=flight.t[samples], y=values[samples], **cell, **style)
    for style in incident_keys(series):
        figure.add_scatter(x=[None], y=[None], **style)
    figure.update_yaxes(
        tickvals=[mode.value for mode in Mode],
        ticktext=[mode.name.lower() for mode in Mode],
        range=(-0.5, len(Mode) - 0.5),
        row=1,
    )
    return figure.update_xaxes(title_text="time (s)", row=len(_SIGNALS)).update_layout(height=840)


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


def splits(series: list[Series]) -> go.Figure:
    """Plot the time that each flight took from each gate to the next."""
    figure = go.Figure()
    for each in series:
        numbers, times, _ = passes(each.flight)
        figure.add_scatter(
            x=numbers + 1, y=np.diff(times, prepend=0), mode="lines+markers", **each.style
        )
    return figure.update_layout(
        height=350,
        xaxis_title="gate",
        yaxis_title="time since the gate before (s)",
        yaxis_rangemode="tozero",
    )


def crossings(series: list[Series]) -> go.Figure:
    """Plot where each flight crossed each opening, with all the openings scaled to one square."""
    figure = go.Figure().add_shape(type="rect", x0=-1, y0=-1, x1=1, y1=1, line_width=4)
    for each in series:
        numbers, _, where = passes(each.flight)
        figure.add_scatter(
            x=where[:, 0],
            y=where[:, 1],
            text=numbers + 1,
            mode="markers+text",
            textposition="top center",
            **each.style,
        )
    return figure.update_layout(height=500, xaxis_title="in half-openings", yaxis_scaleanchor="x")
