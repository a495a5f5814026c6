"""Many seeded races in this process, and the figures that sum them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from offline.extras import require
from offline.sim.link import LocalLink
from offline.sim.slow_link import Network, SlowLink
from policies.catalog import PolicyChoice, load_policy, name_of, resolve
from policies.drone import ADRL_DRONE, Drone
from policies.policy import Policy
from policies.spline import SplinePolicy
from racer.console import progress_bar
from racer.loop import fly
from racer.results import Results
from tracks.courses import pack
from tracks.errors import InputError
from tracks.generator import random_tracks
from tracks.jit import Array
from tracks.track import Track

MAX_RACES = 1_000_000
_GAP_TRACKS = 50
"""Of the random tracks, so many are solved for their optimum."""
_EVALUATION_STREAM = 1
"""Keeps an evaluation's random draws apart from those of training with the same seed."""


def run_races(
    policy: Policy | SplinePolicy,
    tracks: Sequence[Track],
    races: int,
    seed: int = 0,
    drone: Drone = ADRL_DRONE,
    network: Network | None = None,
    recovery: bool = False,
) -> Results:
    """`races` races on each of the tracks, in the tracks' order."""
    courses = pack(tracks).take(np.repeat(np.arange(len(tracks)), races))
    rng = np.random.default_rng([seed, _EVALUATION_STREAM])
    return fly(
        SlowLink(courses, rng, network, drone) if network else LocalLink(courses, rng, drone),
        policy,
        recovery=recovery,
    )


@dataclass(frozen=True)
class Evaluation:
    """`evaluate`'s options."""

    races: int | None = None
    """On each track. By default 200, or one on each of the random tracks."""
    random_tracks: int = 0
    seed: int = 0
    drone: Drone = ADRL_DRONE
    network: Network | None = None
    gap: bool = False
    """Also compare with the time-optimal lap."""

    def __post_init__(self) -> None:
        if self.seed < 0 or (self.races is not None and self.races < 1):
            raise InputError("races must be at least 1, and seed at least 0.")


def evaluate(
    policies: Sequence[PolicyChoice], tracks: Sequence[Track], options: Evaluation
) -> list[dict[str, Any]]:
    """A row for each policy on each track, and on all the random tracks together."""
    for name in policies:
        load_policy(name)  # a typo should not wait for the races before it
    if options.gap:
        require("casadi", "optimum")
    groups = [(track.name, [track], options.races or 200) for track in tracks]
    if count := options.random_tracks:
        groups.append((f"{count} random", random_tracks(count, options.seed), options.races or 1))
    if (most := max(len(group) * races for _, group, races in groups)) > MAX_RACES:
        raise InputError(
            f"{most} races in one batch is over the limit of {MAX_RACES}. Ask for fewer."
        )

    rows = []
    for label, group, races in groups:
        optima = _optima(group[:_GAP_TRACKS], options.drone) if options.gap else None
        for name in (resolve(asked, group[0]) for asked in policies):
            results = run_races(
                load_policy(name), group, races, options.seed, options.drone, options.network
            )
            row = {"policy": name_of(name), "track": label, **results.statistics()}
            rows.append(row if optima is None else row | _gap(results, np.repeat(optima, races)))
    return rows


def _optima(tracks: Sequence[Track], drone: Drone) -> Array:
    from offline.optimum.solver import optimal_lap

    optima = np.empty(len(tracks))
    with progress_bar("optimum", len(tracks)) as update:
        for done, track in enumerate(tracks):
            optima[done] = optimal_lap(track, drone).time_s
            update(done + 1, "")
    return optima


def _gap(results: Results, optima: Array) -> dict[str, float | None]:
    """`optima` go with the first races. A race that did not finish is infinitely slow."""
    times = np.where(results.finished, results.time_s, np.inf)[: len(optima)]
    gap = float(np.median(times / optima) - 1)
    return {"optimum_s": round(float(optima.mean()), 3), "gap": gap if np.isfinite(gap) else None}
