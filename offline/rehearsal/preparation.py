"""Get a policy ready for its tracks: rehearse `racing-line`, or make the choice of `best`."""

import warnings
from collections import Counter
from collections.abc import Sequence
from copy import copy

from joblib import Parallel, delayed

from offline.rehearsal.best import Choice, choose, shipped_networks
from offline.rehearsal.lines import Rehearsed, rehearse_lines, weakness
from policies.catalog import BEST, GENERAL, RACING_LINE
from policies.entrant import Entrant, Setup, unrehearsed
from policies.racing_line.controller import RacingLine
from policies.racing_line.line import no_fit_message
from tracks.base.errors import RacerError
from tracks.base.progress import progress_bar
from tracks.base.threads import one_thread_by_default
from tracks.courses import pack
from tracks.track import Track

_TRACKS_PER_BATCH = 8
"""So many tracks are rehearsed together, and each core takes one such batch at a time."""


def prepare(
    entrant: Entrant, tracks: Sequence[Track], setup: Setup, refuses: bool = True
) -> list[Entrant]:
    """Return who flies each track for this entrant. Tracks with the same policy share an object.

    A track that no line fits is an error for `racing-line` if it `refuses`, and else a warning.
    """
    if not entrant.rehearses:
        return unrehearsed(entrant, tracks, setup)
    is_best = entrant.name == BEST
    rehearsed, choices = rehearse_on_all_cores(tracks, setup, is_best)
    lines = [one.line for one in rehearsed]
    racing_line = RacingLine(setup.drone, lines)
    path = lines[0].samples["pos"] if len(tracks) == 1 else None
    if not is_best:
        _report_faults(tracks, rehearsed, refuses)
        return [Entrant(RACING_LINE, racing_line, planned_path=path)] * len(tracks)
    why = _summary(choices)
    entrants = {name: Entrant(name, one, why=why) for name, one in shipped_networks().items()}
    entrants[RACING_LINE] = Entrant(RACING_LINE, racing_line, why=why, planned_path=path)
    return [entrants[choice.name] for choice in choices]


def rehearse_on_all_cores(
    tracks: Sequence[Track], setup: Setup, chooses: bool
) -> tuple[list[Rehearsed], list[Choice]]:
    """Return each track's rehearsed line, and if it `chooses`, what `best` flies there."""
    if len(tracks) <= _TRACKS_PER_BATCH:
        return _rehearse(tracks, setup, chooses)
    firsts = range(0, len(tracks), _TRACKS_PER_BATCH)
    batches = (tracks[first : first + _TRACKS_PER_BATCH] for first in firsts)
    jobs = (delayed(_rehearse)(batch, setup, chooses) for batch in batches)
    lines: list[Rehearsed] = []
    choices: list[Choice] = []
    with progress_bar("rehearsal", len(tracks)) as update:
        for more_lines, more_choices in Parallel(n_jobs=-1, return_as="generator")(jobs):
            lines += more_lines
            choices += more_choices
            update(len(lines), "")
    return lines, choices


def _rehearse(
    tracks: Sequence[Track], setup: Setup, chooses: bool
) -> tuple[list[Rehearsed], list[Choice]]:
    courses = pack(list(map(copy, tracks)))  # A track that is given twice gets its own gates.
    with one_thread_by_default():
        rehearsed = rehearse_lines(courses, setup)
        choices = choose(tracks, courses, rehearsed, setup) if chooses else []
    return rehearsed, choices


def _report_faults(tracks: Sequence[Track], rehearsed: Sequence[Rehearsed], refuses: bool) -> None:
    """Name the first leg that no line fits, and the first that failed its rehearsal."""
    pairs = list(zip(tracks, rehearsed, strict=True))
    unfit = [
        no_fit_message(track, one.line.unfit_leg)
        for track, one in pairs
        if one.line.unfit_leg is not None
    ]
    if unfit and refuses:
        raise RacerError(
            f"{unfit[0]} Give it more room or a wider corridor_m, or try --policy {GENERAL}."
        )
    weak = [weakness(track, one) for track, one in pairs if one.weak_legs]
    for faults, outcome in ((unfit, "stays on its pad"), (weak, "may touch something")):
        if faults:
            others = f", and on {len(faults) - 1} more of the tracks" if len(faults) > 1 else ""
            warnings.warn(f"{faults[0]} The drone {outcome} there{others}.", stacklevel=1)


def _summary(choices: Sequence[Choice]) -> str:
    if len(choices) == 1:
        return choices[0].why
    counts = Counter(choice.name for choice in choices).most_common()
    shares = ", ".join(f"{name} on {count}" for name, count in counts)
    return f"Rehearsal favoured {shares} of the {len(choices)} tracks."
