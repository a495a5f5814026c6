"""How the page's plots tell flights apart: each has a number, a name, a colour and a pattern."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import cycle, product

import numpy as np
from plotly.colors import qualitative

from racer.report.flights import Flight
from racer.report.incidents import MARKS, Incident, Mark, incidents_of
from racer.report.table import file_names
from tracks.base.arrays import Array
from tracks.base.text import printable

_MOST_SAMPLES = 1500
_PATTERNS = (
    ("solid", "circle"),
    ("dot", "square"),
    ("dash", "diamond"),
    ("dashdot", "circle-open"),
    ("longdash", "square-open"),
    ("longdashdot", "diamond-open"),
)
"""When the colours run out, they repeat with the next of these dashes and marker symbols."""

Style = dict[str, object]
"""It holds keyword arguments for a Plotly trace."""


@dataclass(frozen=True)
class Series:
    """One flight as every plot shows it.

    Attributes:
        number: The flight's number in the table and in the names of its picture and video.
        name: Its entry in a legend, already escaped.
        drawn: The indices of the samples to draw.
    """

    flight: Flight
    number: int
    name: str
    colour: str
    dash: str
    symbol: str
    drawn: Array
    incidents: list[Incident]

    @property
    def style(self) -> Style:
        """The style of the flight's own curve."""
        return self.entry(
            self.name,
            line_color=self.colour,
            line_dash=self.dash,
            marker_symbol=self.symbol,
            legendrank=self.number,
        )

    def entry(self, name: str, **style: object) -> Style:
        """Return the style of a trace that a click on the flight's legend entry also hides."""
        return {"name": name, "legendgroup": str(self.number), **style}


def series_of(flights: list[Flight]) -> list[Series]:
    """Give each flight its number, its name and its look."""
    files = file_names([flight.result for flight in flights])
    looks = cycle(product(_PATTERNS, qualitative.D3))
    series = []
    for number, (flight, file) in enumerate(zip(flights, files, strict=True), 1):
        (dash, symbol), colour = next(looks)
        name = as_text(f"{number}. {flight.racer} ({file})")
        incidents = incidents_of(flight)
        drawn = _samples_to_draw(flight, incidents)
        series.append(Series(flight, number, name, colour, dash, symbol, drawn, incidents))
    return series


def as_text(name: str) -> str:
    """Escape a name for the page, and for Plotly, which reads names as markup too."""
    return escape(printable(name), quote=False)


def _samples_to_draw(flight: Flight, incidents: list[Incident]) -> Array:
    """Thin a long flight, but keep every handover between modes, every incident and the end."""
    count = len(flight.t)
    evenly = np.arange(0, count, count // _MOST_SAMPLES + 1)
    handovers = np.flatnonzero(np.abs(np.diff(flight.modes)) > 0)
    notable = [count - 1, *(incident.sample for incident in incidents)]
    return np.unique(np.concatenate([evenly, handovers, handovers + 1, notable]))


def _marker(mark: Mark, size: float) -> Style:
    return {
        "symbol": mark.plotly_symbol,
        "color": mark.colour,
        "size": size * mark.scale,
        "line": {"color": "black", "width": 1 if mark.is_filled else 3},
    }


def incident_marks(
    series: list[Series], size: int
) -> Iterator[tuple[Flight, list[Incident], Style]]:
    """Yield each flight's incidents of each kind, with a style for markers of that size in pixels.

    Where there are several flights, a marker has its flight's number over it.
    """
    for each, (kind, mark) in product(series, MARKS.items()):
        if incidents := [incident for incident in each.incidents if incident.kind is kind]:
            style = each.entry(
                f"{kind.value} of flight {each.number}",
                mode="markers+text" if len(series) > 1 else "markers",
                marker=_marker(mark, size),
                text=str(each.number),
                textposition="top center",
                hovertext=[f"{incident.text}<br>{each.name}" for incident in incidents],
                hoverinfo="text",
                showlegend=False,
            )
            yield each.flight, incidents, style


def incident_keys(series: list[Series]) -> Iterator[Style]:
    """Yield the style of one legend entry for each kind of incident that any flight had."""
    kinds = {incident.kind for each in series for incident in each.incidents}
    for kind, mark in MARKS.items():
        if kind in kinds:
            yield {"name": kind.value, "mode": "markers", "marker": _marker(mark, 10)}
