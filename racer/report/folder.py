"""`report`: write a page, a picture of each flight and perhaps its video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from racer.report.flights import Flight
from racer.report.incidents import incidents_of
from racer.report.page import page
from racer.report.pictures import lap_picture, save_new
from racer.report.reading import read_flights
from racer.summaries import ReportRow
from racer.wording import flown_by, outcome
from tracks.base.progress import say
from tracks.base.writing import claim_unused, numbered, write_file
from tracks.track import Track

_MOST_PICTURES = 10


def report(files: Sequence[Path], out: Path, video: bool) -> list[ReportRow]:
    """Write the report, and return a row for each flight. An earlier report in `out` is kept."""
    flights = [flight for file in files for flight in read_flights(file)]
    path = _write_page(page(flights), out)
    for number, flight in enumerate(flights, 1):
        if flight.track and number <= _MOST_PICTURES:
            save_new(_picture(flight, flight.track), path.with_suffix(f".{number}.png"))
        if video:
            from racer.report.video import write_video

            write_video(flight, path.with_suffix(f".{number}.mp4"))
    say(f"Wrote {path}")
    return [{**flight.result, "page": str(path)} for flight in flights]


def _picture(flight: Flight, track: Track) -> Figure:
    """Draw the flight up to its finish, or up to a contact that came after that."""
    incidents = incidents_of(flight)
    finish = np.count_nonzero(flight.next_gate < len(track.passes))
    last = max(1, int(finish), *(incident.sample for incident in incidents))
    shown = slice(last + 1)
    return lap_picture(
        track,
        f"{flight.racer}: {outcome(flight.result)}. Flown by: {flown_by(flight.result)}",
        flight.pos[shown],
        flight.speed[shown],
        flight.modes[shown],
        flight.next_gate[shown],
        flight.line,
        incidents,
    )


def _write_page(html: str, out: Path) -> Path:
    """Write the page under a name that no other report has, even one that is being written."""
    names = numbered(out / "report.html")
    path = claim_unused(name for name in names if not any(out.glob(f"{name.stem}.*")))
    try:
        write_file(path, html, replace=True)
    except BaseException:
        path.unlink()
        raise
    return path
