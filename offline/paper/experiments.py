"""The paper's two experiments: one gate from many starts, and whole races."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from offline.envs.resets import put_in_flight
from offline.sim.link import LocalLink
from policies.control.supervisor import Aids
from policies.controller import Controller
from policies.observations.single_gate import HIGH, LOW
from policies.state import at_rest
from racer.loop import Step, fly
from racer.results import Results
from tracks.base.arrays import Array
from tracks.courses import pack
from tracks.track import Gate, Start, Track, upright

ONE_GATE = Track("one gate", Start((0, 100, 0)), (Gate((0, 0, 0), upright(0, 1)),))
_ONE_GATE_LIMIT_S = 5.0
_LEAST_VELOCITY = (-5, -5, -5)
_MOST_VELOCITY = (5, 15, 5)
"""These are the paper's ranges in m/s, in our axes."""
_LEAST_OPENING_M = 1.2
_MOST_OPENING_M = 4.0


class Flights(NamedTuple):
    """The results of N races, and the paths that they took."""

    results: Results
    paths: Array
    """These (steps, N, 3) positions are NaN once a drone has finished."""


def traced(
    link: LocalLink, policy: Controller, aids: Aids = Aids.TRANSIT, limit_s: float = 150.0
) -> Flights:
    """Fly without recovery, and keep the paths."""
    positions: list[Array] = []

    def trace(step: Step) -> None:
        racing = step.scores["next_gate"] < link.courses.rows["count"]
        positions.append(np.where(racing[:, None], step.reading.states["pos"], np.nan))

    results = fly(link, policy, aids=aids, limit_s=limit_s, watch=trace)
    return Flights(results, np.array(positions))


def paper_starts(count: int, seed: int) -> Array:
    """Draw (count, 6) states in the HJB box, at the paper's velocities. Many must miss the gate."""
    low = [*LOW[:3], *_LEAST_VELOCITY]
    high = [*HIGH[:3], *_MOST_VELOCITY]
    return np.random.default_rng(seed).uniform(low, high, (count, 6))


def through_one_gate(policy: Controller, starts: Array, seed: int) -> tuple[Array, Array]:
    """Fly from each start without aids, and return the times and the paths to the gate's plane.

    A time is infinite unless the first crossing of the plane was a clean pass.
    """
    link = LocalLink(pack([ONE_GATE] * len(starts)), np.random.default_rng(seed))
    states = at_rest(starts[:, :3])
    states["vel"] = starts[:, 3:]
    put_in_flight(link.sim, states, np.zeros(len(starts), bool))
    results, paths = traced(link, policy, aids=Aids.NONE, limit_s=_ONE_GATE_LIMIT_S)
    wide = np.logical_or.accumulate(paths[..., 1] >= 0)
    paths[wide] = np.nan
    return np.where(results.clean & ~wide[-1], results.time_s, np.inf), paths


def races(policy: Controller, tracks: list[Track], seed: int) -> Flights:
    """Fly one race on each of the tracks, without recovery."""
    return traced(LocalLink(pack(tracks), np.random.default_rng(seed)), policy)


def with_random_openings(track: Track, count: int, seed: int) -> list[Track]:
    """Return copies of the track in which every gate's width and height are drawn independently."""
    shape = (count, len(track.gates), 2)
    sizes = np.random.default_rng(seed).uniform(_LEAST_OPENING_M, _MOST_OPENING_M, shape).tolist()
    return [
        replace(
            track,
            gates=tuple(
                replace(g, width=w, height=h) for g, (w, h) in zip(track.gates, row, strict=True)
            ),
        )
        for row in sizes
    ]
