"""Many seeded races in this process, and the figures that sum them up."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from offline.sim.link import LocalLink
from offline.sim.slow_link import Latency, SlowLink
from policies.catalog import PolicyChoice, enter
from policies.controller import Policy
from policies.drone import ADRL_DRONE, Drone
from policies.spline import SplinePolicy
from racer.loop import Step, fly
from racer.results import Results
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.progress import progress_bar
from tracks.base.threads import one_thread_by_default
from tracks.courses import pack
from tracks.generator import random_tracks
from tracks.plausibility import check_raceable
from tracks.track import Track

MAX_RACES = 1_000_000
_LARGE_BATCH_M = 500_000
"""A batch that flies farther than this in all takes seconds, and shows its progress."""
_SPLINE_SLOWNESS = 500
"""A spline is tracked in plain Python, so a metre of it costs about this many of a policy's."""
_FEW_TRACKS = 500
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
    latency: Latency | None = None,
    recovery: bool = False,
    watch: Callable[[Step], None] = lambda step: None,
) -> Results:
    """`races` races on each of the tracks, in the tracks' order."""
    courses = pack(tracks).take(np.repeat(np.arange(len(tracks)), races))
    rng = np.random.default_rng([seed, _EVALUATION_STREAM])
    return fly(
        SlowLink(courses, rng, latency, drone) if network else LocalLink(courses, rng, drone),
        policy,
        recovery=recovery,
        watch=watch,
    )


@dataclass(frozen=True)
class Evaluation:
    """`evaluate`'s options."""

    races: int | None = None
    """On each track. By default 200, or one on each of the random tracks."""
    random_tracks: int = 0
    seed: int = 0
    drone: Drone = ADRL_DRONE
    latency: Latency | None = None
    gap: bool = False
    """Also compare with the time-optimal lap."""
    recovery: bool = False
    """Let recovery step in, as it does in `race`."""

    def __post_init__(self) -> None:
        races = 1 if self.races is None else self.races
        if not (isinstance(races, Integral) and races >= 1):
            raise InputError(f"races is {self.races!r}. Give a whole number, 1 or more.")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"seed is {self.seed!r}. Give a whole number, 0 or more.")
        if (most := races * max(self.random_tracks, 1)) > MAX_RACES:
            raise InputError(
                f"{most} races in one batch is over the limit of {MAX_RACES}. Ask for fewer."
            )


@one_thread_by_default()
def evaluate(
    policies: Sequence[PolicyChoice], tracks: Sequence[Track], options: Evaluation
) -> list[dict[str, Any]]:
    """A row for each policy on each track, and on all the random tracks together."""
    entrants = list(map(enter, policies))
    if options.gap:
        require("casadi", "optimum")
        from offline.optimum.solver import check_solvable

        for track in tracks:
            check_solvable(track)
    for track in tracks:
        check_raceable(track)
    groups = [(track.name, [track], options.races or 200) for track in tracks]
    if count := options.random_tracks:
        groups.append((f"{count} random", _draw_tracks(count, options.seed), options.races or 1))

    rows: list[dict[str, Any]] = []
    for label, group, races in groups:
        entrants = [entrant.renewed() for entrant in entrants] if rows else entrants
        optima = _optima(group[:_GAP_TRACKS], options.drone) if options.gap else None
        for chosen in (entrant.on(group) for entrant in entrants):
            results = _race_showing_progress(chosen.policy, group, races, options)
            row = {"policy": chosen.name, "track": label, **results.statistics()}
            rows.append(row if optima is None else row | _gap(results, np.repeat(optima, races)))
    return rows


def _draw_tracks(count: int, seed: int) -> list[Track]:
    if count <= _FEW_TRACKS:
        return random_tracks(count, seed)
    tracks: list[Track] = []
    with progress_bar("tracks", count) as update:
        while len(tracks) < count:
            tracks += random_tracks(min(_FEW_TRACKS, count - len(tracks)), seed, first=len(tracks))
            update(len(tracks), "")
    return tracks


def _race_showing_progress(
    policy: Policy | SplinePolicy, tracks: Sequence[Track], races: int, options: Evaluation
) -> Results:
    with ExitStack() as stack:
        update = None
        slowness = _SPLINE_SLOWNESS if isinstance(policy, SplinePolicy) else 1
        if slowness * races * sum(track.length_m for track in tracks) > _LARGE_BATCH_M:
            gates = races * sum(len(track.gates) for track in tracks)
            update = stack.enter_context(progress_bar("races", gates))

        def show(step: Step) -> None:
            if update:
                update(step.scores["next_gate"].sum(), f"{step.reading.time_s:.0f} s flown")

        conditions = (options.seed, options.drone, options.latency)
        return run_races(policy, tracks, races, *conditions, options.recovery, show)


def _optima(tracks: Sequence[Track], drone: Drone) -> Array:
    from offline.optimum.solver import optimal_lap

    optima = np.empty(len(tracks))
    with progress_bar("optimum", len(tracks)) as update:
        for done, track in enumerate(tracks):
            optima[done] = optimal_lap(track, drone, partial(_show_note, update, done)).time_s
            update(done + 1, "")
    return optima


def _show_note(update: Callable[[float, str], None], done: int, gates: float, note: str) -> None:
    update(done, note)


def _gap(results: Results, optima: Array) -> dict[str, float | None]:
    """`optima` go with the first races. A race that did not pass every gate is infinitely slow."""
    times = np.where(results.complete, results.time_s, np.inf)[: len(optima)]
    gap = float(np.median(times / optima) - 1)
    return {"optimum_s": round(float(optima.mean()), 3), "gap": gap if np.isfinite(gap) else None}
