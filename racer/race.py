"""One race on a simulator, from its address to the flight record."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from policies.catalog import BEST, load_policy, resolve
from policies.drone import STATE
from policies.spline import SplinePolicy
from racer.adrl.link import AdrlLink
from racer.adrl.setup import rate_gains
from racer.adrl.wire import Address
from racer.console import progress_bar, say
from racer.link import Reading
from racer.loop import Step, fly, rehearse
from racer.record import RecordWriter
from tracks.courses import pack
from tracks.errors import InputError
from tracks.files import load_track
from tracks.track import Track


@dataclass(frozen=True)
class Entry:
    """Who races, and where the record goes."""

    policy: str = BEST
    vehicle: str = "drone_1"
    tier: int = 1
    join: bool = False
    out: Path = Path("runs")

    def __post_init__(self) -> None:
        if (self.tier, self.vehicle) == (2, "drone_2"):
            raise InputError("Tier 2 disqualifies drone_2 at the start. Race drone_1.")


def race(address: Address, wanted: Track | str | None, entry: Entry) -> dict[str, Any]:
    """`wanted` is a level to load, or a track whose floor and ceiling go with the gates already
    there, or None for those gates as they are. Returns what `race --json` prints."""
    with closing(AdrlLink(address, entry.vehicle, entry.tier, entry.join)) as link:
        say(f"Connected to {address}; reading the level")
        if entry.join:
            _warm_up(entry.policy)
            say("Waiting for another client to start the race")
        link.survey(wanted)
        track = link.prepare()
        name, gates = resolve(entry.policy, track), len(track.gates)
        policy = load_policy(name)
        link.for_splines = isinstance(policy, SplinePolicy)
        chosen = name if name == entry.policy else f"{entry.policy} chose {name}, which"
        say(f"{chosen} races {track.name}: {gates} gates, {track.length_m:.0f} m")
        with (
            closing(
                RecordWriter(entry.out, track, name, entry.vehicle, rate_gains(link.for_splines))
            ) as record,
            progress_bar("race", gates, timed=False) as update,
        ):

            def watch(step: Step) -> None:
                record.add(step)
                update(step.scores["next_gate"][0], _progress_note(step, gates))

            result = fly(link, policy, stop=True, watch=watch).summary(0)
            record.finish(result)
    return {**result, "policy": name, "track": track.name, "record": str(record.path)}


def _warm_up(name: str) -> None:
    """A joined race's clock is already running when the gates are read."""
    courses = pack([load_track()])
    at_rest = Reading(
        0.0, np.array([((0, 0, 0), (0, 0, 0), (1, 0, 0, 0), (0, 0, 0))], STATE), np.array([False])
    )
    rehearse(courses, at_rest, load_policy(name))


def _progress_note(step: Step, gates: int) -> str:
    score, speed = step.scores[0], np.linalg.norm(step.reading.states["vel"][0])
    time_s = score["gate_s"] if score["next_gate"] == gates else step.reading.time_s
    return (
        f"gate {score['next_gate']:2}/{gates}  {time_s:6.2f} s  {speed:4.1f} m/s  "
        f"contacts {score['collisions']}"
    )
