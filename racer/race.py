"""Races on a simulator, from its address to the flight records."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from policies.catalog import BEST, Entrant, PolicyChoice, enter
from policies.controller import Policy
from policies.drone import at_rest
from policies.spline import SplinePolicy
from racer.adrl.link import AdrlLink
from racer.adrl.setup import rate_gains
from racer.adrl.wire import Address
from racer.clearance import least_clearance_m
from racer.link import Reading
from racer.loop import TIME_LIMIT_S, Step, fly, warm_up
from racer.record import RecordWriter
from racer.results import Ending, Results
from racer.viewer import viewing
from tracks.base.errors import InputError, RacerError
from tracks.base.progress import progress_bar, say
from tracks.courses import pack
from tracks.files import load_track
from tracks.track import Track

MAX_DELAY_S = 0.13
"""Of the round trip. It is as far as we have measured races to stay clean."""
MAX_TAKEOFF_M = 50.0
_NOTABLE_DELAY_S = 0.01


@dataclass(frozen=True)
class RaceOptions:
    """Who races, how, and where the records go."""

    policy: PolicyChoice = BEST
    vehicle: str = "drone_1"
    tier: int = 1
    join: bool = False
    view: bool = False
    races: int = 1
    time_limit: float = TIME_LIMIT_S
    takeoff_height: float = 0.0
    """Transit climbs this many metres over the pad before the policy flies."""
    out: Path = Path("runs")

    def __post_init__(self) -> None:
        if self.tier != 1:
            raise InputError(
                f"Tier {self.tier} must find the gates with the camera, which hjb-racer cannot do. "
                "Race tier 1, which runs on any level."
            )
        if not 0 <= self.takeoff_height <= MAX_TAKEOFF_M:
            raise InputError(f"The take-off height must be from 0 to {MAX_TAKEOFF_M:g} m.")
        if self.join and self.races > 1:
            raise InputError("With --join the other client starts each race. Leave out --races.")


def race(address: Address, wanted: Track | str | None, entry: RaceOptions) -> dict[str, Any]:
    """`wanted` is a level to load, or a track whose floor and ceiling go with the gates already
    there, or None for those gates as they are. Returns what `race --json` prints."""
    entrant = enter(entry.policy)
    if entry.takeoff_height and isinstance(entrant.policy, SplinePolicy):
        raise InputError(f"{entrant.name} plans its own take-off. Leave out --takeoff-height.")
    with (
        closing(AdrlLink(address, entry.vehicle, entry.join)) as link,
        viewing(address, entry.vehicle) if entry.view else nullcontext(),
    ):
        say(f"Connected to {address}; reading the level")
        if entry.join:
            _warm_up(entrant)
            say("Waiting for another client to start a race")
        link.survey(wanted)
        track = link.prepare()
        chosen = entrant.on([track], entry.takeoff_height)
        gates = len(track.gates)
        link.for_splines = isinstance(chosen.policy, SplinePolicy)
        if not link.for_splines:
            _check_delay(link.feed.delay_s)
        who = f"{BEST} chose {chosen.name}, which" if entrant.specialists else chosen.name
        say(f"{who} races {track.name}: {gates} gates, {track.length_m:.0f} m")

        flown: list[tuple[Results, dict[str, Any]]] = []
        with progress_bar("race", gates * entry.races, timed=entry.races > 1) as update:

            def show(step: Step) -> None:
                update(
                    gates * len(flown) + step.scores["next_gate"][0], _progress_note(step, gates)
                )

            while len(flown) < entry.races:
                track = link.prepare() if flown else track
                record = RecordWriter(
                    entry.out, track, chosen.name, entry.vehicle, rate_gains(link.for_splines)
                )
                flown.append(_fly_once(link, chosen.policy, entry, record, show))

    about = {"policy": chosen.name, "track": track.name}
    each = [summary | about for _, summary in flown]
    if entry.races == 1:
        return each[0]
    together = Results.join([results for results, _ in flown])
    disqualified = int((together.endings == Ending.DISQUALIFIED).sum())
    return {**about, **together.statistics(), "disqualified": disqualified, "results": each}


def _fly_once(
    link: AdrlLink,
    policy: Policy | SplinePolicy,
    entry: RaceOptions,
    record: RecordWriter,
    show: Callable[[Step], None],
) -> tuple[Results, dict[str, Any]]:
    readings: list[Reading] = []
    next_gates: list[int] = []

    def watch(step: Step) -> None:
        record.add(step)
        show(step)
        readings.append(step.reading)
        next_gates.append(int(step.scores["next_gate"][0]))

    kept = f"The flight so far is in {record.path}"
    try:
        with closing(record):
            results = fly(
                link,
                policy,
                takeoff_height_m=entry.takeoff_height,
                limit_s=entry.time_limit,
                stop=True,
                watch=watch,
            )
            summary = results.summary(0)
            flown = [reading for reading in readings if reading.time_s < reading.ended_s]
            path = np.array([reading.states["pos"][0] for reading in flown])
            clearance_m = least_clearance_m(link.courses, path, np.array(next_gates))
            summary |= {
                "tier": entry.tier,
                "wall_time_s": _wall_time_s(readings, summary["time_s"]),
                "min_clearance_m": 0.0 if summary["collisions"] else round(clearance_m, 3),
            }
            record.finish(summary)
    except RacerError as error:
        raise RacerError(f"{error} {kept}") from error
    except KeyboardInterrupt:
        link.hand_back()
        raise RacerError(
            f"Interrupted. The drone was stopped and control handed back. {kept}"
        ) from None
    return results, summary | {"record": str(record.path)}


def _wall_time_s(readings: list[Reading], time_s: float | None) -> float | None:
    """What a wall clock showed at that simulated time."""
    if time_s is None:
        return None
    times_s, walls_s = np.array([(reading.time_s, reading.wall_s) for reading in readings]).T
    return round(float(np.interp(time_s, times_s, walls_s)), 3)


def _check_delay(delay_s: float) -> None:
    trip = f"The round trip to the simulator takes {1000 * delay_s:.0f} ms of simulated time"
    if delay_s > MAX_DELAY_S:
        raise RacerError(
            f"{trip}, and policies can take {1000 * MAX_DELAY_S:.0f}. Run closer to it, lower its "
            "ClockSpeed, or use --policy spline."
        )
    if delay_s > _NOTABLE_DELAY_S:
        say(f"{trip}; predicting that far ahead")


def _warm_up(entrant: Entrant) -> None:
    """A joined race's clock is already running when the gates are read."""
    reading = Reading(0.0, at_rest(np.zeros((1, 3))), np.array([False]))
    warm_up(pack([load_track()]), reading, entrant.policy)


def _progress_note(step: Step, gates: int) -> str:
    score, speed = step.scores[0], np.linalg.norm(step.reading.states["vel"][0])
    time_s = score["gate_s"] if score["next_gate"] == gates else step.reading.time_s
    return (
        f"gate {score['next_gate']:2}/{gates}  {time_s:6.2f} s  {speed:4.1f} m/s  "
        f"contacts {score['collisions']}"
    )
