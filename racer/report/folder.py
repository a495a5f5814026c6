"""`report`: write a page, a picture of each flight and perhaps its video."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from racer.console import say
from racer.report.page import page
from racer.report.pictures import lap_picture, save_new
from racer.report.reading import read_flights

_MOST_PICTURES = 10


def report(files: Sequence[Path], out: Path, video: bool) -> list[dict[str, Any]]:
    """Returns a row for each flight. An earlier report in `out` is kept."""
    flights = [flight for file in files for flight in read_flights(file)]
    out.mkdir(parents=True, exist_ok=True)
    stems = (f"report-{n}" if n > 1 else "report" for n in count(1))
    stem = next(stem for stem in stems if not any(out.glob(f"{stem}.*")))
    (out / f"{stem}.html").write_text(page(flights), encoding="utf-8")
    for number, flight in enumerate(flights, 1):
        if flight.track and number <= _MOST_PICTURES:
            racing, result = flight.next_gate < len(flight.track.gates), flight.result
            outcome = f"{result['time_s']:.2f} s" if result["finished"] else "unfinished"
            title = f"{Path(result['policy'] or result['vehicle']).name}: {outcome}"
            save_new(
                lap_picture(flight.track, title, flight.pos[racing], flight.speed[racing]),
                out / f"{stem}.{number}.png",
            )
        if video:
            from racer.report.video import write_video

            write_video(flight, out / f"{stem}.{number}.mp4")
    say(f"Wrote {out / stem}.html")
    return [flight.result | {"page": str(out / f"{stem}.html")} for flight in flights]
