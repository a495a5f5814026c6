"""Rehearse a shipped network: once as the model says, and at the corners if that was quick."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from offline.rehearsal.corners import REHEARSALS, corner_link, nominal_link
from offline.sim.link import LocalLink
from policies.control.supervisor import Aids
from policies.controller import Controller
from policies.entrant import Setup
from racer.loop import fly
from racer.referee import unclean
from racer.results import Results
from tracks.base.arrays import Array
from tracks.courses import Courses

_BEHIND_S = 1.0
"""A network that is this late at any gate will not catch up with the line."""


class Trial(NamedTuple):
    """How a network did on each course.

    Attributes:
        time_s: Its time as the model says. It is infinite unless it was clean and beat the line.
        clean: How many of the `REHEARSALS` were clean, where it has a time.
    """

    time_s: Array
    clean: Array


def rehearse_network(
    controller: Controller, courses: Courses, setup: Setup, to_beat_s: Array
) -> Trial:
    """Rehearse a network on each course. `to_beat_s` has the line's time at each of the gates."""
    first = courses.rows["first"]
    last = first + courses.rows["count"] - 1

    def is_beaten(scores: Array) -> Array:
        due_s = to_beat_s[np.minimum(first + scores["next_gate"], last)]
        return np.asarray(unclean(scores) | (scores["seen_s"] > due_s + _BEHIND_S))

    nominal = _fly(nominal_link(courses, setup), controller, setup, is_beaten)
    is_quick = nominal.clean & (nominal.time_s < to_beat_s[last])
    clean = np.zeros(len(first), int)
    if is_quick.any():
        link = corner_link(courses.take(np.flatnonzero(is_quick)), setup)
        results = _fly(link, controller, setup, unclean)
        clean[is_quick] = results.clean.reshape(-1, REHEARSALS).sum(axis=1)
    return Trial(np.where(is_quick, nominal.time_s, np.inf), clean)


def _fly(
    link: LocalLink, controller: Controller, setup: Setup, abort_if: Callable[[Array], Array]
) -> Results:
    return fly(
        link,
        controller,
        aids=Aids.TRANSIT,
        takeoff_height_m=setup.takeoff_height_m,
        abort_if=abort_if,
    )
