"""Get a policy ready for its tracks: rehearse `racing-line`, or make the choice of `best`."""

import warnings
from collections import Counter
from collections.abc import Sequence
from copy import copy

from joblib import Parallel, delayed

from offline.rehearsal.best import Choice, choose, shipped_networks
from offline.rehearsal.lines import rehearse_lines
from policies.catalog import BEST, GENERAL, RACING_LINE
from policies.entrant import Entrant, Setup, unrehearsed
from policies.racing_line.controller import RacingLine
from policies.racing_line.line import Line, no_fit_message
from tracks.base.errors import RacerError
from tracks.base.progress import progress_bar
from tracks.base.threads import one_thread_by_default
from tracks.courses import pack
from tracks.track import Track

_TRACKS_PER_BATCH = 8
"""So many tracks are rehearsed together, and each core takes one such batch at a time."""


def prepare(entrant: Entrant, tracks: Sequence[Track], setup: Setup) -> list[Entrant]:
    """Return who flies each track for this entrant. Tracks with the same policy share an object."""
    if not entrant.rehearses:
        return unrehearsed(entrant, tracks, setup)
    is_best = entrant.name == BEST
    lines, choices = _rehearse_on_all_cores(tracks, setup, is_best)
    racing_line = RacingLine(setup.drone, lines)
    path = lines[0].samples["pos"] if len(tracks) == 1 else None
    if not is_best:
        _check_fit(tracks, lines)
        return [Entrant(RACING_LINE, racing_line, planned_path=path)] * len(tracks)
    why = _summary(choices)
    entrants = {name: Entrant(name, one, why=why) for name, one in shipped_networks().items()}
    entrants[RACING_LINE] = Entrant(RACING_LINE, racing_line, why=why, planned_path=path)
    return [entrants[choice.name] for choice in choices]


def _rehearse_on_all_cores(
    tracks: Sequence[Track], setup: Setup, chooses: bool
) -> tuple[list[Line], list[Choice]]:
    if len(tracks) <= _TRACKS_PER_BATCH:
        return _rehearse(tracks, setup, chooses)
    firsts = range(0, len(tracks), _TRACKS_PER_BATCH)
    batches = (tracks[first : first + _TRACKS_PER_BATCH] for first in firsts)
    jobs = (delayed(_rehearse)(batch, setup, chooses) for batch in batches)
    lines: list[Line] = []
    choices: list[Choice] = []
    with progress_bar("rehearsal", len(tracks)) as update:
        for more_lines, more_choices in Parallel(n_jobs=-1, return_as="generator")(jobs):
            lines += more_lines
            choices += more_choices
            update(len(lines), "")
    return lines, choices


def _rehearse(
    tracks: Sequence[Track], setup: Setup, chooses: bool
) -> tuple[list[Line], list[Choice]]:
    courses = pack(list(map(copy, tracks)))  # A track that is given twice gets its own gates.
    with one_thread_by_default():
        rehearsed = rehearse_lines(courses, setup)
        choices = choose(tracks, courses, rehearsed, setup) if chooses else []
    return [one.line for one in rehearsed], choices


def _check_fit(tracks: Sequence[Track], lines: Sequence[Line]) -> None:
    """Refuse a track that no line fits. Among many, it is flown and counted like the others."""
    unfit = [
        no_fit_message(track, line.unfit_leg)
        for track, line in zip(tracks, lines, strict=True)
        if line.unfit_leg is not None
    ]
    if unfit and len(tracks) == 1:
        raise RacerError(
            f"{unfit[0]} Give it more room or a wider corridor_m, or try --policy {GENERAL}."
        )
    if unfit:
        warnings.warn(f"{unfit[0]} No line fits {len(unfit)} of the tracks in all.", stacklevel=1)


def _summary(choices: Sequence[Choice]) -> str:
    if len(choices) == 1:
        return choices[0].why
    counts = Counter(choice.name for choice in choices).most_common()
    shares = ", ".join(f"{name} on {count}" for name, count in counts)
    return f"Rehearsal favoured {shares} of the {len(choices)} tracks."
