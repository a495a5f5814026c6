"""Many seeded races in this process, and the figures that sum them up."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offline.sim.conditions import STANDARD, Conditions
from offline.sim.link import LocalLink
from policies.catalog import load_policy, resolve
from policies.drone import ADRL_DRONE, Drone
from policies.policy import Policy
from racer.loop import fly
from racer.results import Results
from tracks.courses import pack
from tracks.track import Track

_EVALUATION_STREAM = 1
"""Keeps an evaluation's random draws apart from those of training with the same seed."""


def run_races(
    policy: Policy,
    tracks: Sequence[Track],
    races: int,
    seed: int = 0,
    drone: Drone = ADRL_DRONE,
    conditions: Conditions = STANDARD,
) -> Results:
    """`races` races on each of the tracks, in the tracks' order."""
    courses = pack(tracks).take(np.repeat(np.arange(len(tracks)), races))
    rng = np.random.default_rng([seed, _EVALUATION_STREAM])
    return fly(LocalLink(courses, rng, drone, conditions), policy)


def evaluate(
    policies: Sequence[str], tracks: Sequence[Track], races: int, seed: int, drone: Drone
) -> list[dict[str, Any]]:
    """A row for each policy on each track, as `evaluate --json` prints them."""
    loaded = [(resolve(name), load_policy(name)) for name in policies]
    return [
        {"policy": name, "track": track.name}
        | run_races(policy, [track], races, seed, drone).statistics()
        for track in tracks
        for name, policy in loaded
    ]
