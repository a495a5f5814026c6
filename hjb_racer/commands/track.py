"""`track`: list, draw, generate and import tracks."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

from hjb_racer.printing import print_line, print_table
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.files import BUILTIN, load_track, save_track
from tracks.space import Point
from tracks.track import Track

# The other imports are made where they are needed, so that `track list` does not wait for numba.
if TYPE_CHECKING:
    from policies.racing_line.line import Line

_MOST_GATES_TO_PLAN = 1000


class TrackRow(TypedDict):
    """A track in brief, with the path of the track file or the picture that was written of it.

    `gates` counts the passes of all laps, as a race does, and `frames` counts each gate once.
    """

    name: str
    gates: int
    frames: int
    laps: int
    length_m: float
    file: NotRequired[str]
    picture: NotRequired[str]


def list_tracks() -> list[TrackRow]:
    """Return a row for each built-in track."""
    return [_row(load_track(name)) for name in BUILTIN]


def generate_track(out: Path, gates: int | None, seed: int, random_kind: str = "plain") -> TrackRow:
    """Write a random track of that kind. But for a circuit, it has so many gates, or 6 to 14."""
    from tracks.circuits import random_circuits
    from tracks.generator import random_tracks
    from tracks.scatter import random_scenery

    if random_kind == "plain":
        [track] = random_tracks(1, seed, gates=gates)
    elif random_kind == "scenery":
        [track] = random_scenery(1, seed, gates=gates)
    elif gates is None:
        [track] = random_circuits(1, seed)
    else:
        raise InputError("Circuits choose their own gates. Leave out --gates.")
    return _save(track, out)


def show_track(name: str, out: Path | None, drone: Path | None = None) -> TrackRow:
    """Draw a built-in track or a track file with its racing line, by default to NAME.png."""
    require("matplotlib", "pictures")
    import numpy as np

    from racer.report.pictures import lap_picture, save_new

    track = load_track(name)
    picture = out or Path(f"{Path(name).stem}.png")
    laps = f" in {track.laps} laps" if track.laps > 1 else ""
    title = f"{track.name}: {len(track.passes)} gates{laps}, {track.length_m:.0f} m"
    if line := _line_to_draw(track, drone):
        racing = line.samples[line.samples["leg"] < len(track.passes)]
        title += f". The racing line takes {line.gate_times_s[-1]:.1f} s before rehearsal"
        speed = np.linalg.norm(racing["vel"], axis=1)
        figure = lap_picture(track, title, racing["pos"], speed, next_gate=racing["leg"])
    else:
        figure = lap_picture(track, title)
    save_new(figure, picture)
    return {**_row(track), "picture": str(picture)}


def _line_to_draw(track: Track, drone_file: Path | None) -> "Line | None":
    """Return the line that rehearsal starts from, or say why there is none."""
    from policies.drone import load_drone
    from policies.racing_line.line import Line, no_fit_message
    from policies.racing_line.margins import TIGHT
    from tracks.courses import pack

    drone = load_drone(drone_file)
    if len(track.passes) > _MOST_GATES_TO_PLAN:
        reason = f"A picture has a racing line for up to {_MOST_GATES_TO_PLAN} gates."
    else:
        gates, [course], scenery = pack([track])
        line = Line.plan(gates, scenery, course, drone, TIGHT)
        if line.unfit_leg is None:
            return line
        reason = no_fit_message(track, line.unfit_leg)
    warnings.warn(f"{reason} The straight legs are drawn.", stacklevel=1)
    return None


def import_track(
    csv_file: Path | None,
    *,
    sim: str | None,
    level: str | None,
    columns: str | None,
    start: Point | None,
    out: Path,
) -> TrackRow:
    """Write a track file from a CSV list of gates, or from a running simulator's level."""
    from tracks.gate_lists import read_gate_list

    if csv_file and not (sim or level):
        return _save(read_gate_list(csv_file, columns, start), out)
    if sim and not (csv_file or columns or start):
        return _save(_read_level(sim, level), out)
    raise InputError("Give a CSV file (with --columns, --start), or --sim (with --level).")


def _read_level(sim: str, level: str | None) -> Track:
    """Return the level as a track whose start is where the drone rests after a reset."""
    from racer.adrl.client import Client
    from racer.adrl.level import line_up, open_level
    from racer.adrl.wire import Address

    with closing(Client(Address.parse(sim))) as client:
        return line_up(client, open_level(client, level)).track


def _row(track: Track) -> TrackRow:
    return TrackRow(
        name=track.name,
        gates=len(track.passes),
        frames=len(track.frames),
        laps=track.laps,
        length_m=round(track.length_m, 1),
    )


def _save(track: Track, out: Path) -> TrackRow:
    save_track(track, out)
    return {**_row(track), "file": str(out)}


def print_tracks(rows: Sequence[TrackRow]) -> None:
    """Print the tracks as a table."""
    cells = [
        {
            "track": row["name"],
            "gates": str(row["gates"]),
            "frames": str(row["frames"]),
            "length (m)": f"{row['length_m']:.0f}",
        }
        for row in rows
    ]
    print_table(cells, left=("track",))


def print_track(row: TrackRow) -> None:
    """Print the track that `generate_track` or `import_track` wrote."""
    print_tracks([row])


def print_picture(row: TrackRow) -> None:
    """Print where `show_track` wrote its picture."""
    print_line(f"Wrote {row['picture']}")
