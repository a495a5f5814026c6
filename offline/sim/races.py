"""Seeded races in this process."""

from collections.abc import Callable, Sequence

import numpy as np

from offline.sim.conditions import STANDARD, Conditions
from offline.sim.link import LocalLink
from offline.sim.slow_link import Latency, local_link
from policies.control.supervisor import Aids
from policies.controller import Controller
from policies.drone import Drone
from racer.loop import Step, fly
from racer.results import Results
from tracks.courses import pack
from tracks.track import Track

_EVALUATION_STREAM = 1
"""This keeps an evaluation's random draws apart from those of training with the same seed."""


def seeded_link(
    tracks: Sequence[Track],
    races: int,
    seed: int,
    drone: Drone,
    conditions: Conditions,
    latency: Latency | None,
) -> LocalLink:
    """Return a link with a drone for each race on each of the tracks, in the tracks' order."""
    courses = pack(tracks).take(np.repeat(np.arange(len(tracks)), races))
    rng = np.random.default_rng([seed, _EVALUATION_STREAM])
    return local_link(courses, rng, drone, conditions, latency)


def evaluation_aids(recovery: bool) -> Aids:
    """Return the help that a policy gets while it is measured."""
    return Aids.ALL if recovery else Aids.TRANSIT


def run_races(
    controller: Controller,
    tracks: Sequence[Track],
    races: int,
    seed: int = 0,
    drone: Drone | None = None,
    conditions: Conditions = STANDARD,
    latency: Latency | None = None,
    recovery: bool = False,
    watch: Callable[[Step], None] = lambda step: None,
) -> Results:
    """Fly so many races on each of the tracks, in one batch and in the tracks' order.

    Without a `drone`, the controller flies the one that it is made for.
    """
    link = seeded_link(tracks, races, seed, drone or controller.drone, conditions, latency)
    return fly(link, controller, aids=evaluation_aids(recovery), watch=watch)
