"""`evaluate`: fly many seeded races in this process, and sum them up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress
from operator import attrgetter
from typing import NamedTuple, NotRequired, cast

import numpy as np

from hjb_racer.arguments import (
    DroneChoice,
    TrackChoice,
    as_choice,
    as_drone,
    as_flag,
    as_integer,
    as_latency,
    as_seed,
    as_track,
    flown_drone,
)
from hjb_racer.printing import print_line, print_table
from offline.rehearsal.preparation import prepare
from offline.sim.conditions import NAMED_CONDITIONS, Conditions
from offline.sim.races import run_races
from offline.sim.slow_link import Latency
from policies.catalog import BEST, PolicyChoice, enter
from policies.controller import Controller
from policies.drone import Drone
from policies.entrant import Entrant, Setup
from racer.loop import Step
from racer.results import Results
from racer.summaries import PolicyStatistics
from racer.wording import aid_cells, count_cells, figure, lap_cells
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.progress import progress_bar
from tracks.base.threads import one_thread_by_default
from tracks.circuits import random_circuits
from tracks.generator import random_tracks as draw_random_tracks
from tracks.plausibility import check_raceable
from tracks.track import Track

MAX_RACES = 1_000_000
_MAX_RANDOM_TRACKS = 100_000
_DEFAULT_RACES = 200
_LARGE_BATCH_M = 500_000
"""A batch that flies farther than this in all takes seconds, and shows its progress."""
_ROUTE_COST = 500
"""A route is tracked in plain Python, so a metre of it costs about this many of a policy's."""
_RANDOM_KINDS: dict[str, Callable[..., list[Track]]] = {
    "plain": draw_random_tracks,
    "circuits": random_circuits,
}
_TRACKS_PER_DRAW = 500
_GAP_TRACKS = 50
"""Only so many of the random tracks are solved for their optimum."""


class EvaluationRow(PolicyStatistics):
    """One policy's figures on one track, or on all the random tracks.

    With `gap`, it also has the time-optimal lap, and the median race's excess as a share of it.
    """

    optimum_s: NotRequired[float]
    gap: NotRequired[float | None]


@dataclass(frozen=True)
class _Settings:
    seed: int
    conditions: Conditions
    latency: Latency
    gap: bool
    recovery: bool
    refuses: bool = False
    """Whether a track that no line fits is an error. It would lose any other races' results."""


class _Batch(NamedTuple):
    """These tracks share a row, and each is raced so many times."""

    label: str
    tracks: list[Track]
    races: int


def evaluate(
    policy: PolicyChoice | list[PolicyChoice] = BEST,
    track: TrackChoice | list[TrackChoice] | None = None,
    *,
    races: int | None = None,
    random_tracks: int = 0,
    random_kind: str = "plain",
    seed: int = 0,
    drone: DroneChoice | None = None,
    conditions: str = "standard",
    recovery: bool = False,
    gap: bool = False,
    delay_ms: float = 0.0,
    jitter_ms: float = 0.0,
    stall_ms: float = 0.0,
) -> EvaluationRow | list[EvaluationRow]:
    """Fly many seeded races in this process.

    Args:
        policy: A policy as `race` takes it, or a list of them.
        track: A `Track`, a built-in track's name, a track file, or a list of them. By default it
            is Soccer_Field_Easy, or with `random_tracks` none.
        races: How many races to fly on each track. By default it is 200, or 1 on a random track.
        random_tracks: How many random tracks to race as well. They share one row.
        random_kind: Their kind, which is "plain", or "circuits" for ladders and circuits.
        seed: The same seed gives the same races.
        drone: The `Drone` to fly, or a drone file. By default it is each policy's own.
        conditions: How the races differ, unknown to the policy. It is "standard", or "wide" for
            more spread in thrust and drag, and a wind.
        recovery: Whether recovery may step in, as it does in `race`.
        gap: Whether to compare with the time-optimal lap. This needs the `optimum` extra.
        delay_ms: The round trip of a slow link, in milliseconds.
        jitter_ms: How many milliseconds that varies by at most, either way.
        stall_ms: How many milliseconds the link stalls for, every 2 s.

    Returns:
        A dict with the counts `races`, `finished`, `complete` and `clean`, with `time_s_mean` and
        `time_s_std` (seconds, over the complete races, or None), and more. Given a list, or both a
        track and `random_tracks`, it returns a list with a dict for each track and policy.
    """
    settings = _Settings(
        seed=as_seed(seed),
        conditions=NAMED_CONDITIONS[as_choice("conditions", conditions, NAMED_CONDITIONS)],
        latency=as_latency(delay_ms, jitter_ms, stall_ms),
        gap=as_flag("gap", gap),
        recovery=as_flag("recovery", recovery),
    )
    races = None if races is None else as_integer("races", races)
    random_tracks = as_integer("random_tracks", random_tracks, 0, _MAX_RANDOM_TRACKS)
    as_choice("random_kind", random_kind, _RANDOM_KINDS)
    if random_kind != "plain" and not random_tracks:
        raise InputError(f"Say with --random-tracks how many {random_kind} to race.")
    if (most := (races or 1) * max(random_tracks, 1)) > MAX_RACES:
        raise InputError(
            f"{most} races in one batch is over the limit of {MAX_RACES}. Ask for fewer."
        )
    tracks = [] if track is None else list(map(as_track, _listed(track)))
    if not (tracks or random_tracks):
        tracks = [as_track(None)]
    given_drone = as_drone(drone)
    entrants = list(map(enter, _listed(policy)))
    if not entrants:
        raise InputError("The list of policies is empty. Give one or more.")
    drones = [flown_drone(entrant, given_drone) for entrant in entrants]
    _check_tracks(tracks, drones, gap)
    settings = replace(settings, refuses=len(entrants) == len(tracks) + random_tracks == 1)

    with one_thread_by_default():
        batches = [_Batch(one.name, [one], races or _DEFAULT_RACES) for one in tracks]
        if random_tracks:
            drawn = _draw_tracks(_RANDOM_KINDS[random_kind], random_tracks, settings.seed)
            label = "random" if random_kind == "plain" else f"random {random_kind}"
            batches.append(_Batch(f"{random_tracks} {label}", drawn, races or 1))
        rows: list[EvaluationRow] = []
        for batch in batches:
            entrants = [entrant.renewed() for entrant in entrants] if rows else entrants
            rows.extend(_rows(batch, entrants, drones, settings))
    is_one = len(rows) == 1 and not any(isinstance(given, list) for given in (policy, track))
    return rows[0] if is_one else rows


def _listed(given: object) -> list[object]:
    return given if isinstance(given, list) else [given]


def _check_tracks(tracks: Sequence[Track], drones: Sequence[Drone], gap: bool) -> None:
    if gap:
        require("casadi", "optimum")
        from offline.optimum.solver import check_solvable

        for track in tracks:
            check_solvable(track)
    for track in tracks:
        check_raceable(track, max(drone.radius for drone in drones))


def _draw_tracks(draw: Callable[..., list[Track]], count: int, seed: int) -> list[Track]:
    if count <= _TRACKS_PER_DRAW:
        return draw(count, seed)
    tracks: list[Track] = []
    with progress_bar("tracks", count) as update:
        for first in range(0, count, _TRACKS_PER_DRAW):
            tracks += draw(min(_TRACKS_PER_DRAW, count - first), seed, first=first)
            update(len(tracks), "")
    return tracks


def _rows(
    batch: _Batch, entrants: Sequence[Entrant], drones: Sequence[Drone], settings: _Settings
) -> Iterator[EvaluationRow]:
    """Yield each entrant's row for the batch. Entrants that fly the same drone share its optima."""
    optima_of = cache(partial(_optima, batch.tracks[:_GAP_TRACKS]))
    for entrant, drone in zip(entrants, drones, strict=True):
        optima = optima_of(drone) if settings.gap else None
        setup = Setup(drone, delay_ms=settings.latency.delay_ms)
        chosen = prepare(entrant, batch.tracks, setup, settings.refuses)
        results = _fly_each(chosen, drone, batch, settings)
        is_unanimous = all(one is chosen[0] for one in chosen)
        name = chosen[0].name if is_unanimous else entrant.name
        names = {"policy": name, "why": chosen[0].why, "track": batch.label}
        row = cast(EvaluationRow, {**names, **results.statistics()})
        if optima is not None:
            row["optimum_s"] = round(float(optima.mean()), 3)
            row["gap"] = _median_gap(results, np.repeat(optima, batch.races))
        yield row


def _fly_each(
    chosen: Sequence[Entrant], drone: Drone, batch: _Batch, settings: _Settings
) -> Results:
    """Have each track flown by its own entrant, and return the races in the tracks' order."""
    names = np.array([entrant.name for entrant in chosen])
    parts = []
    for entrant in sorted({one.name: one for one in chosen}.values(), key=attrgetter("name")):
        own = batch._replace(tracks=list(compress(batch.tracks, names == entrant.name)))
        parts.append(_fly(entrant.controller, drone, own, settings))
    order_flown = np.argsort(np.repeat(names, batch.races), kind="stable")
    return Results.join(parts).take(np.argsort(order_flown))


def _fly(controller: Controller, drone: Drone, batch: _Batch, settings: _Settings) -> Results:
    """Fly the batch, and show its progress if it will take seconds."""
    _, tracks, races = batch
    with ExitStack() as stack:
        update = None
        cost = _ROUTE_COST if controller.flies_routes else 1
        if cost * races * sum(track.length_m for track in tracks) > _LARGE_BATCH_M:
            gates = races * sum(len(track.passes) for track in tracks)
            update = stack.enter_context(progress_bar("races", gates))

        def show(step: Step) -> None:
            if update:
                update(step.scores["next_gate"].sum(), f"{step.reading.time_s:.0f} s flown")

        return run_races(
            controller,
            tracks,
            races,
            seed=settings.seed,
            drone=drone,
            conditions=settings.conditions,
            latency=settings.latency,
            recovery=settings.recovery,
            watch=show,
        )


def _optima(tracks: Sequence[Track], drone: Drone) -> Array:
    """Return the time of each track's optimal lap, in seconds."""
    from offline.optimum.solver import optimal_lap

    optima = np.empty(len(tracks))
    with progress_bar("optimum", len(tracks)) as update:
        for done, track in enumerate(tracks):
            optima[done] = optimal_lap(track, drone, partial(_show_note, update, done)).time_s
            update(done + 1, "")
    return optima


def _show_note(update: Callable[[float, str], None], done: int, gates: float, note: str) -> None:
    update(done, note)


def _median_gap(results: Results, optima: Array) -> float | None:
    """Compare the first races with their optima. One that missed a gate is infinitely slow."""
    times = np.where(results.complete, results.time_s, np.inf)[: len(optima)]
    gap = float(np.median(times / optima) - 1)
    return gap if np.isfinite(gap) else None


def print_evaluation(result: EvaluationRow | list[EvaluationRow]) -> None:
    """Print what `evaluate` returned, as a table."""
    rows = result if isinstance(result, list) else [result]
    cells = [
        count_cells(row) | _policy_cell(row) | lap_cells(row) | _gap_cells(row) | aid_cells(row)
        for row in rows
    ]
    print_table(cells, left=("policy", "track"))
    for row in rows:
        if row["why"]:
            choice = "by track" if row["policy"] == BEST else row["policy"]
            print_line(f"On {row['track']}, {BEST} chose {choice}. {row['why']}")


def _policy_cell(row: EvaluationRow) -> dict[str, str]:
    is_chosen = row["why"] and row["policy"] != BEST
    return {"policy": f"{BEST}: {row['policy']}" if is_chosen else row["policy"]}


def _gap_cells(row: EvaluationRow) -> dict[str, str]:
    if "gap" not in row:
        return {}
    return {"optimum (s)": figure(row["optimum_s"], ".2f"), "gap": figure(row["gap"], "+.1%")}
