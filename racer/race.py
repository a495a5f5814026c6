"""Races on a simulator, from its address to the flight records."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from policies.catalog import BEST, PolicyChoice, load_policy, name_of, resolve
from policies.drone import at_rest
from policies.policy import Policy
from policies.spline import SplinePolicy
from racer.adrl.link import AdrlLink
from racer.adrl.setup import rate_gains
from racer.adrl.wire import Address
from racer.console import progress_bar, say
from racer.link import Reading
from racer.loop import TIME_LIMIT_S, Step, fly, rehearse
from racer.record import RecordWriter
from racer.results import Results
from racer.viewer import viewing
from tracks.courses import pack
from tracks.errors import InputError, RacerError
from tracks.files import load_track
from tracks.track import Track

MAX_DELAY_S = 0.13
"""Of the round trip. It is as far as we have measured races to stay clean."""
_NOTABLE_DELAY_S = 0.01


@dataclass(frozen=True)
class Entry:
    """Who races, how, and where the records go."""

    policy: PolicyChoice = BEST
    vehicle: str = "drone_1"
    tier: int = 1
    join: bool = False
    view: bool = False
    races: int = 1
    time_limit: float = TIME_LIMIT_S
    out: Path = Path("runs")

    def __post_init__(self) -> None:
        if (self.tier, self.vehicle) == (2, "drone_2"):
            raise InputError("Tier 2 disqualifies drone_2 at the start. Race drone_1.")
        if self.join and self.races > 1:
            raise InputError("With --join the other client starts each race. Leave out --races.")


def race(address: Address, wanted: Track | str | None, entry: Entry) -> dict[str, Any]:
    """`wanted` is a level to load, or a track whose floor and ceiling go with the gates already
    there, or None for those gates as they are. Returns what `race --json` prints."""
    with (
        closing(AdrlLink(address, entry.vehicle, entry.tier, entry.join)) as link,
        viewing(address, entry.vehicle) if entry.view else nullcontext(),
    ):
        say(f"Connected to {address}; reading the level")
        if entry.join:
            _warm_up(entry.policy)
            say("Waiting for another client to start the race")
        link.survey(wanted)
        track = link.prepare()
        choice, gates = resolve(entry.policy, track), len(track.gates)
        policy, name = load_policy(choice), name_of(choice)
        link.for_splines = isinstance(policy, SplinePolicy)
        if not link.for_splines:
            _check_delay(link.feed.delay_s)
        chosen = name if choice is entry.policy else f"{entry.policy} chose {name}, which"
        say(f"{chosen} races {track.name}: {gates} gates, {track.length_m:.0f} m")

        flown: list[tuple[Results, str]] = []
        with progress_bar("race", gates * entry.races, timed=entry.races > 1) as update:

            def show(step: Step) -> None:
                update(
                    gates * len(flown) + step.scores["next_gate"][0], _progress_note(step, gates)
                )

            while len(flown) < entry.races:
                track = link.prepare() if flown else track
                record = RecordWriter(
                    entry.out, track, name, entry.vehicle, rate_gains(link.for_splines)
                )
                flown.append((_fly_once(link, policy, entry, record, show), str(record.path)))

    each = [
        {**r.summary(0), "policy": name, "track": track.name, "record": path} for r, path in flown
    ]
    if entry.races == 1:
        return each[0]
    together = Results.join([results for results, _ in flown])
    return {"policy": name, "track": track.name, **together.statistics(), "results": each}


def _fly_once(
    link: AdrlLink,
    policy: Policy | SplinePolicy,
    entry: Entry,
    record: RecordWriter,
    show: Callable[[Step], None],
) -> Results:
    def watch(step: Step) -> None:
        record.add(step)
        show(step)

    kept = f"The flight so far is in {record.path}"
    with closing(record):
        try:
            results = fly(link, policy, limit_s=entry.time_limit, stop=True, watch=watch)
        except RacerError as error:
            raise RacerError(f"{error} {kept}") from error
        except KeyboardInterrupt:
            link.hand_back()
            raise RacerError(
                f"Interrupted. The drone was stopped and control handed back. {kept}"
            ) from None
        record.finish(results.summary(0))
    return results


def _check_delay(delay_s: float) -> None:
    trip = f"The round trip to the simulator takes {1000 * delay_s:.0f} ms of simulated time"
    if delay_s > MAX_DELAY_S:
        raise RacerError(
            f"{trip}, and policies can take {1000 * MAX_DELAY_S:.0f}. Run closer to it, lower its "
            "ClockSpeed, or use --policy spline."
        )
    if delay_s > _NOTABLE_DELAY_S:
        say(f"{trip}; predicting that far ahead")


def _warm_up(name: PolicyChoice) -> None:
    """A joined race's clock is already running when the gates are read."""
    reading = Reading(0.0, at_rest(np.zeros((1, 3))), np.array([False]))
    rehearse(pack([load_track()]), reading, load_policy(name))


def _progress_note(step: Step, gates: int) -> str:
    score, speed = step.scores[0], np.linalg.norm(step.reading.states["vel"][0])
    time_s = score["gate_s"] if score["next_gate"] == gates else step.reading.time_s
    return (
        f"gate {score['next_gate']:2}/{gates}  {time_s:6.2f} s  {speed:4.1f} m/s  "
        f"contacts {score['collisions']}"
    )
