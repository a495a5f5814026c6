"""The races of a rehearsal, which lie at the extremes of the wide conditions.

They are fixed and not drawn, so a rehearsal has no race in common with an evaluation.
"""

import numpy as np

from offline.sim.conditions import NOMINAL, WIDE, horizontal
from offline.sim.link import LocalLink
from offline.sim.slow_link import Latency, local_link
from policies.entrant import Setup
from policies.firmware import TICK_S
from tracks.courses import Courses

_WINDS = 7
REHEARSALS = 1 + 4 * _WINDS
"""The first is as the model says. Then thrust and drag are each high or low, in each wind."""
_JITTER_SHARE = 1 / 3
"""A client measures its link's delay, and takes it to vary by this part either way."""
_REHEARSAL_STREAM = 7


def nominal_link(courses: Courses, setup: Setup) -> LocalLink:
    """Return a link with one drone on each course, which is just as its model says."""
    latency = Latency(setup.delay_ms, _JITTER_SHARE * setup.delay_ms)
    rng = np.random.default_rng([0, _REHEARSAL_STREAM])
    return local_link(courses, rng, setup.drone, NOMINAL, latency)


def corner_link(courses: Courses, setup: Setup) -> LocalLink:
    """Return a link with `REHEARSALS` drones in a row on each of the courses."""
    count = len(courses.rows)
    corner = np.tile(np.arange(REHEARSALS), count) - 1
    extent = (corner >= 0).astype(float)
    wind = corner // 4
    is_strong = corner % 2
    is_draggy = corner // 2 % 2
    is_late = (wind + is_strong + is_draggy) % 2
    wind_angle = 2 * np.pi * (wind + is_draggy / 2) / _WINDS
    shift_angle = 3 * wind_angle + np.pi * is_strong

    repeated = courses.take(np.repeat(np.arange(count), REHEARSALS))
    repeated.rows["pad"] += horizontal(extent * WIDE.start_shift_m, shift_angle)
    link = nominal_link(repeated, setup)
    link.sim.set("thrust_scale", 1 + extent * WIDE.thrust_spread * (2 * is_strong - 1))
    link.sim.set("drag_scale", 1 + extent * WIDE.drag_spread * (2 * is_draggy - 1))
    link.sim.set("wind", setup.drone.wind + horizontal(extent * WIDE.wind_m_s, wind_angle))
    link.sim.set("delay", np.rint(WIDE.delay_s / TICK_S * np.where(extent, is_late, 0.5)))
    return link
