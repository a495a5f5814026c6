"""The paper's two experiments: one gate from many starts, and whole races."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from offline.envs.resets import put_in_flight
from offline.sim.link import LocalLink
from policies.control.supervisor import Aids
from policies.controller import Policy
from policies.observations.single_gate import HIGH, LOW
from policies.spline import SplinePolicy
from policies.state import STATE
from racer.loop import fly
from racer.results import Results
from tracks.base.arrays import Array
from tracks.courses import pack
from tracks.track import Gate, Start, Track, upright

ONE_GATE = Track("one gate", Start((0, 100, 0)), (Gate((0, 0, 0), upright(0, 1)),))
_ONE_GATE_LIMIT_S = 5.0
_LEAST_VELOCITY, _MOST_VELOCITY = (-5, -5, -5), (5, 15, 5)
"""The paper's ranges, in our axes."""
_LEAST_OPENING_M, _MOST_OPENING_M = 1.2, 4.0


class Flights(NamedTuple):
    results: Results
    paths: Array
    """(steps, N, 3) positions, NaN once a drone has finished."""


def traced(
    link: LocalLink,
    policy: Policy | SplinePolicy,
    aids: Aids = Aids.TRANSIT,
    limit_s: float = 150.0,
) -> Flights:
    """Fly without recovery, and keep the paths."""
    steps: list[Array] = []
    count = link.courses.rows["count"]
    results = fly(
        link,
        policy,
        aids=aids,
        limit_s=limit_s,
        watch=lambda step: steps.append(
            np.where(
                (step.scores["next_gate"] < count)[:, None], step.reading.states["pos"], np.nan
            )
        ),
    )
    return Flights(results, np.array(steps))


def paper_starts(count: int, seed: int) -> Array:
    """(count, 6): anywhere in the HJB box, at the paper's velocities. Many cannot make the gate."""
    low, high = [*LOW[:3], *_LEAST_VELOCITY], [*HIGH[:3], *_MOST_VELOCITY]
    return np.random.default_rng(seed).uniform(low, high, (count, 6))


def through_one_gate(policy: Policy, starts: Array, seed: int) -> tuple[Array, Array]:
    """With no aids. Returns the times, infinite unless the first crossing of the gate's plane was
    a clean pass, and the paths up to that crossing."""
    link = LocalLink(pack([ONE_GATE] * len(starts)), np.random.default_rng(seed))
    states = np.zeros(len(starts), STATE)
    states["pos"], states["vel"], states["quat"] = starts[:, :3], starts[:, 3:], (1, 0, 0, 0)
    put_in_flight(link.sim, states, np.zeros(len(starts), bool))
    results, paths = traced(link, policy, aids=Aids.NONE, limit_s=_ONE_GATE_LIMIT_S)
    wide = np.logical_or.accumulate(paths[..., 1] >= 0)
    paths[wide] = np.nan
    return np.where(results.clean & ~wide[-1], results.time_s, np.inf), paths


def races(policy: Policy | SplinePolicy, tracks: list[Track], seed: int) -> Flights:
    return traced(LocalLink(pack(tracks), np.random.default_rng(seed)), policy)


def with_random_openings(track: Track, count: int, seed: int) -> list[Track]:
    """Each gate's width and height are drawn apart, anew for each track."""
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
