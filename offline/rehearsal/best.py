"""The choice of `best`: the quickest of the racing line and the networks that is reliably clean."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from offline.rehearsal.corners import REHEARSALS
from offline.rehearsal.lines import Rehearsed, weakness
from offline.rehearsal.networks import rehearse_network
from policies.catalog import GENERAL, RACING_LINE, SHIPPED, find_checkpoint
from policies.controller import Controller
from policies.entrant import Setup
from policies.racing_line.line import no_fit_message
from tracks.base.arrays import Array
from tracks.courses import Courses
from tracks.track import Track


class Choice(NamedTuple):
    """The name of the policy that flies one track, and the reason for it in whole sentences."""

    name: str
    why: str


class Rival(NamedTuple):
    """A network that was clean once, and quicker than any line that can be relied on."""

    time_s: float
    name: str
    clean: int
    """It was clean in so many of the `REHEARSALS`."""


@cache
def shipped_networks() -> dict[str, Controller]:
    """Return the shipped policies that are networks, under their names."""
    checkpoints = {name: find_checkpoint(name) for name in SHIPPED}
    return {
        name: checkpoint.policy()
        for name, checkpoint in checkpoints.items()
        if checkpoint.header.kind == "network"
    }


def choose(
    tracks: Sequence[Track], courses: Courses, lines: Sequence[Rehearsed], setup: Setup
) -> list[Choice]:
    """Rehearse the networks against each track's line, and return the choice for each track."""
    to_beat_s = np.concatenate(list(map(_times_to_beat, lines)))
    trials = {
        name: rehearse_network(network, courses, setup, to_beat_s)
        for name, network in shipped_networks().items()
    }
    choices = []
    for index, (track, line) in enumerate(zip(tracks, lines, strict=True)):
        rivals = [
            Rival(float(trial.time_s[index]), name, int(trial.clean[index]))
            for name, trial in trials.items()
            if np.isfinite(trial.time_s[index])
        ]
        choices.append(decide(track, line, rivals))
    return choices


def _times_to_beat(rehearsed: Rehearsed) -> Array:
    planned_s = rehearsed.line.gate_times_s
    if rehearsed.line.unfit_leg is not None:
        return np.zeros_like(planned_s)  # The choice is made already.
    if rehearsed.weak_legs:
        return np.full_like(planned_s, np.inf)
    return np.asarray(planned_s + rehearsed.time_s - planned_s[-1])


def decide(track: Track, rehearsed: Rehearsed, rivals: Sequence[Rival]) -> Choice:
    """Return the choice, given how the line and its rivals did.

    If nothing is reliable, the line flies, since it plans again after a contact.
    """
    if rehearsed.line.unfit_leg is not None:
        return Choice(GENERAL, no_fit_message(track, rehearsed.line.unfit_leg))
    always_clean = f"clean in all {REHEARSALS} rehearsals"
    if rehearsed.weak_legs:
        of_line = weakness(track, rehearsed)
    else:
        of_line = f"The line was {always_clean}, in {rehearsed.time_s:.2f} s."
    if reliable := [rival for rival in rivals if rival.clean == REHEARSALS]:
        winner = min(reliable)
        return Choice(winner.name, f"It was {always_clean}, in {winner.time_s:.2f} s. {of_line}")
    if rivals:
        time_s, name, clean = min(rivals)
        of_networks = f"{name} took {time_s:.2f} s, but was clean in only {clean}."
    else:
        of_networks = f"No network was {'clean' if rehearsed.weak_legs else 'quicker'}."
    return Choice(RACING_LINE, f"{of_line} {of_networks}")
