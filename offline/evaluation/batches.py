"""Fly one policy through a batch of seeded races, and keep what tells why some of them failed."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from offline.rehearsal.preparation import prepare
from offline.sim.conditions import Conditions
from offline.sim.link import LocalLink
from offline.sim.races import evaluation_aids, seeded_link
from offline.sim.slow_link import Latency
from policies.controller import Controller
from policies.drone import Drone
from policies.entrant import Entrant, Setup
from policies.firmware import TICK_S
from racer.failures import FailureFinder, failed_races
from racer.loop import Step, fly
from racer.results import Results
from racer.traces import Tracer
from tracks.base.arrays import Array
from tracks.base.progress import progress_bar, say
from tracks.track import Track

_LARGE_BATCH_M = 500_000
"""A batch that flies farther than this in all takes seconds, and shows its progress."""
_ROUTE_COST = 500
"""A route is tracked in plain Python, so a metre of it costs about this many of a policy's."""

DRAW = np.dtype(
    [
        ("thrust_scale", "f4"),  # This and the next are factors on the drone's own.
        ("drag_scale", "f4"),
        ("delay_ms", "f4"),
        ("wind", "f4", 3),
        ("start", "f4", 3),
    ]
)
"""This record holds the conditions that were drawn for one race."""


@dataclass(frozen=True)
class Settings:
    """How every race of an evaluation is flown."""

    seed: int
    conditions: Conditions
    latency: Latency
    recovery: bool
    limit_s: float
    records: int
    """The steps of so many of a batch's first failures are kept, for their flight records."""
    refuses: bool = False
    """Whether a track that no line fits is an error. It would lose any other races' results."""


class Batch(NamedTuple):
    """These tracks share a row, and each is raced so many times."""

    label: str
    tracks: list[Track]
    races: int


class Flown(NamedTuple):
    """What came of a batch. Its races are in the order of its tracks.

    Attributes:
        entrants: Who flew each track.
        failures: Each race's `FAILURE`.
        draws: Each race's `DRAW`.
        traces: The `TRACE` of each of the first races that failed, by the race's index.
    """

    entrants: list[Entrant]
    results: Results
    failures: Array
    draws: Array
    traces: dict[int, Array]


def fly_batch(entrant: Entrant, drone: Drone, batch: Batch, settings: Settings) -> Flown:
    """Get the entrant ready, and have each track flown by the policy that it chooses for it."""
    setup = Setup(drone, delay_ms=settings.latency.delay_ms)
    chosen = prepare(entrant, batch.tracks, setup, settings.refuses)
    names = np.array([one.name for one in chosen])
    parts = []
    traces: dict[int, Array] = {}
    for one in sorted({one.name: one for one in chosen}.values(), key=attrgetter("name")):
        is_own = names == one.name
        own_batch = batch._replace(tracks=list(compress(batch.tracks, is_own)))
        part = _fly_and_trace(one, drone, own_batch, settings)
        own_races = np.flatnonzero(np.repeat(is_own, batch.races))
        traces |= {int(own_races[race]): trace for race, trace in part.traces.items()}
        parts.append(part)
    order_flown = np.argsort(np.repeat(names, batch.races), kind="stable")
    in_order = np.argsort(order_flown)
    return Flown(
        chosen,
        Results.join([part.results for part in parts]).take(in_order),
        np.concatenate([part.failures for part in parts])[in_order],
        np.concatenate([part.draws for part in parts])[in_order],
        {race: traces[race] for race in sorted(traces)[: settings.records]},
    )


def _fly_and_trace(entrant: Entrant, drone: Drone, batch: Batch, settings: Settings) -> Flown:
    """Fly the batch, and get the steps of its first failures.

    Steps are kept as they are flown, since a controller need not fly the same way twice. Only a
    failure that lies beyond the races that fit in memory needs a second flight. That flight's
    steps are taken only if the race fails and ends exactly as it did when it was counted.
    """
    count = len(batch.tracks) * batch.races
    flown = _fly(entrant, drone, batch, settings, np.arange(count if settings.records else 0))
    wanted = failed_races(flown.failures)[: settings.records]
    forgotten = np.setdiff1d(wanted, list(flown.traces))
    if not len(forgotten):
        return flown

    say(f"Flying {entrant.name} again, to record failures that did not fit in memory")
    again = _fly(entrant.renewed(), drone, batch, settings, forgotten)
    is_same = (again.failures == flown.failures) & (again.results.scores == flown.results.scores)
    if not is_same[forgotten].all():
        warnings.warn(
            f"{entrant.name} does not fly the same way twice, and the batch is too large to keep "
            "in memory, so some first failures have no flight record. Ask for fewer races.",
            stacklevel=1,
        )
    repeated = {race: trace for race, trace in again.traces.items() if is_same[race]}
    return flown._replace(traces=flown.traces | repeated)


def _fly(entrant: Entrant, drone: Drone, batch: Batch, settings: Settings, traced: Array) -> Flown:
    """Fly the batch once, and keep the steps of the first failures among the `traced` races."""
    _, tracks, races = batch
    link = seeded_link(tracks, races, settings.seed, drone, settings.conditions, settings.latency)
    draws = _draws(link, settings.latency)
    finder = FailureFinder(link.courses, drone.radius)
    tracer = Tracer(traced, settings.records)
    with _showing_progress(entrant.controller, batch) as show:

        def watch(step: Step) -> None:
            finder.watch(step)
            tracer.watch(step)
            show(step)

        results = fly(
            link,
            entrant.controller,
            aids=evaluation_aids(settings.recovery),
            limit_s=settings.limit_s,
            watch=watch,
            watch_end=True,
        )
    failures = finder.failures(results)
    kept = np.intersect1d(failed_races(failures), tracer.races)[: settings.records]
    traces = {race: tracer.trace(race) for race in kept.tolist()}
    return Flown([entrant] * len(tracks), results, failures, draws, traces)


def _draws(link: LocalLink, latency: Latency) -> Array:
    """Return each race's `DRAW`, before the start. A slow link's delay replaces the drawn one."""
    draws = np.empty(len(link.courses.rows), DRAW)
    for field in ("thrust_scale", "drag_scale", "wind"):
        draws[field] = link.sim.get(field)
    draws["delay_ms"] = latency.delay_ms or link.sim.get("delay") * (1000 * TICK_S)
    draws["start"] = link.courses.rows["pad"]
    return draws


@contextmanager
def _showing_progress(controller: Controller, batch: Batch) -> Iterator[Callable[[Step], None]]:
    """Yield a watcher of the batch's steps, which shows its progress if it will take seconds."""
    _, tracks, races = batch
    cost = _ROUTE_COST if controller.flies_routes else 1
    if cost * races * sum(track.length_m for track in tracks) <= _LARGE_BATCH_M:
        yield lambda step: None
        return
    with progress_bar("races", races * sum(len(track.passes) for track in tracks)) as update:
        yield lambda step: update(
            step.scores["next_gate"].sum(), f"{step.reading.time_s:.0f} s flown"
        )
