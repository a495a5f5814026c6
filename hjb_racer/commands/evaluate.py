"""`evaluate`: fly many seeded races in this process, and sum them up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NotRequired, cast

import numpy as np

from hjb_racer.arguments import (
    DroneChoice,
    PathChoice,
    TrackChoice,
    as_drone,
    as_flag,
    as_folder,
    as_integer,
    as_latency,
    as_random_kind,
    as_seed,
    as_track,
    flown_drone,
)
from hjb_racer.printing import print_line, print_table
from offline.evaluation.batches import Batch, Settings, fly_batch
from offline.evaluation.folder import EvaluationFolder
from offline.sim.conditions import NAMED_CONDITIONS
from policies.catalog import BEST, PolicyChoice, enter
from policies.drone import Drone
from policies.entrant import Entrant
from racer.failures import count_failures
from racer.loop import MAX_TIME_LIMIT_S, TIME_LIMIT_S
from racer.results import Results
from racer.summaries import FailureCount, PolicyStatistics
from racer.wording import aid_cells, commonest_failures, count_cells, figure, lap_cells
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.progress import progress_bar
from tracks.base.threads import one_thread_by_default
from tracks.base.values import as_choice, checked_number
from tracks.plausibility import check_raceable
from tracks.track import Track

MAX_RACES = 1_000_000
_DEFAULT_RACES = 200
_RECORDS_PER_ROW = 5
_TRACKS_PER_DRAW = 500
_GAP_TRACKS = 50
"""Only so many of the random tracks are solved for their optimum."""


class EvaluationRow(PolicyStatistics):
    """One policy's figures on one track, or on all the random tracks.

    With `gap`, it also has the time-optimal lap, and the median race's excess as a share of it.
    With `out`, it has the paths of the table of races and of its first failures' flight records.
    """

    failures: list[FailureCount]
    optimum_s: NotRequired[float]
    gap: NotRequired[float | None]
    csv: NotRequired[str]
    records: NotRequired[list[str]]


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
    time_limit: float = TIME_LIMIT_S,
    out: PathChoice | None = None,
) -> EvaluationRow | list[EvaluationRow]:
    """Fly many seeded races in this process.

    Args:
        policy: A policy as `race` takes it, or a list of them.
        track: A `Track`, a built-in track's name, a track file, or a list of them. By default it
            is Soccer_Field_Easy, or with `random_tracks` none.
        races: How many races to fly on each track. By default it is 200, or 1 on a random track.
        random_tracks: How many random tracks to race as well. They share one row.
        random_kind: Their kind, which is "plain", "circuits" for ladders and circuits, or
            "scenery" for the plain ones with obstacles.
        seed: The same seed gives the same races.
        drone: The `Drone` to fly, or a drone file. By default it is each policy's own.
        conditions: How the races differ, unknown to the policy. It is "standard", or "wide" for
            more spread in thrust and drag, and a wind.
        recovery: Whether recovery may step in, as it does in `race`.
        gap: Whether to compare with the time-optimal lap. This needs the `optimum` extra.
        delay_ms: The round trip of a slow link, in milliseconds.
        jitter_ms: How many milliseconds that varies by at most, either way.
        stall_ms: How many milliseconds the link stalls for, every 2 s.
        time_limit: The longest that a race may take, in simulated seconds.
        out: A folder for a CSV file with a line for each race, and for flight records of the first
            five failures of each row. Without it, nothing is written.

    Returns:
        A dict with the counts `races`, `finished`, `complete` and `clean`, with `time_s_mean` and
        `time_s_std` (seconds, over the complete races, or None), and more. Its `failures` lists a
        `cause`, a `gate` and a `count` for each way in which races first went wrong. With `out`,
        `csv` and `records` are the paths of the files. Given a list, or both a track and
        `random_tracks`, it returns a list with a dict for each track and policy.
    """
    settings = Settings(
        seed=as_seed(seed),
        conditions=NAMED_CONDITIONS[as_choice("conditions", conditions, NAMED_CONDITIONS)],
        latency=as_latency(delay_ms, jitter_ms, stall_ms),
        recovery=as_flag("recovery", recovery),
        limit_s=checked_number("time_limit", time_limit, 1, MAX_TIME_LIMIT_S),
        records=0 if out is None else _RECORDS_PER_ROW,
    )
    gap = as_flag("gap", gap)
    races = None if races is None else as_integer("races", races)
    draw, random_tracks = as_random_kind(random_kind, random_tracks)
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
    folder = None if out is None else EvaluationFolder(as_folder("out", out))

    with one_thread_by_default():
        batches = [Batch(one.name, [one], races or _DEFAULT_RACES) for one in tracks]
        if random_tracks:
            drawn = _draw_tracks(draw, random_tracks, settings.seed)
            label = "random" if random_kind == "plain" else f"random {random_kind}"
            batches.append(Batch(f"{random_tracks} {label}", drawn, races or 1))
        rows: list[EvaluationRow] = []
        for batch in batches:
            entrants = [entrant.renewed() for entrant in entrants] if rows else entrants
            rows.extend(_rows(batch, entrants, drones, settings, gap, folder))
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
    batch: Batch,
    entrants: Sequence[Entrant],
    drones: Sequence[Drone],
    settings: Settings,
    gap: bool,
    folder: EvaluationFolder | None,
) -> Iterator[EvaluationRow]:
    """Yield each entrant's row for the batch. Entrants that fly the same drone share its optima."""
    optima_of = cache(partial(_optima, batch.tracks[:_GAP_TRACKS]))
    for entrant, drone in zip(entrants, drones, strict=True):
        optima = optima_of(drone) if gap else None
        flown = fly_batch(entrant, drone, batch, settings)
        first = flown.entrants[0]
        is_unanimous = all(one is first for one in flown.entrants)
        name = first.name if is_unanimous else entrant.name
        names = {"policy": name, "why": first.why, "track": batch.label}
        row = cast(EvaluationRow, {**names, **flown.results.statistics()})
        row["failures"] = count_failures(flown.failures)
        if optima is not None:
            row["optimum_s"] = round(float(optima.mean()), 3)
            row["gap"] = _median_gap(flown.results, np.repeat(optima, batch.races))
        if folder:
            table, records = folder.add(batch, drone, flown)
            row["csv"] = str(table)
            row["records"] = list(map(str, records))
        yield row


def _optima(tracks: Sequence[Track], drone: Drone) -> Array:
    """Return the time of each track's optimal lap, in seconds."""
    from offline.optimum.solver import optimal_lap, warn_of_obstacles

    warn_of_obstacles(tracks)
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
    """Print what `evaluate` returned, as a table and a line on each row's failures."""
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
    for row in rows:
        if row["failures"]:
            who = _policy_cell(row)["policy"]
            print_line(f"{who} on {row['track']}: {commonest_failures(row['failures'])}.")
    if table := rows[0].get("csv"):
        print_line(f"Each race is in {table}")
        if records := [record for row in rows for record in row["records"]]:
            print_line(f"To see a failure, run: hjb-racer report {records[0]}")


def _policy_cell(row: EvaluationRow) -> dict[str, str]:
    is_chosen = row["why"] and row["policy"] != BEST
    return {"policy": f"{BEST}: {row['policy']}" if is_chosen else row["policy"]}


def _gap_cells(row: EvaluationRow) -> dict[str, str]:
    if "gap" not in row:
        return {}
    return {"optimum (s)": figure(row["optimum_s"], ".2f"), "gap": figure(row["gap"], "+.1%")}
