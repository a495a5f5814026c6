"""One race on a simulator, from its address to the flight record."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from policies.catalog import BEST, load_policy, resolve
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address
from racer.console import progress_bar, say
from racer.loop import Step, fly
from racer.record import RecordWriter
from tracks.errors import InputError
from tracks.track import Track


@dataclass(frozen=True)
class Entry:
    """Who races, and where the record goes."""

    policy: str = BEST
    vehicle: str = "drone_1"
    tier: int = 1
    out: Path = Path("runs")

    def __post_init__(self) -> None:
        if (self.tier, self.vehicle) == (2, "drone_2"):
            raise InputError("Tier 2 disqualifies drone_2 at the start. Race drone_1.")


def race(address: Address, wanted: Track | str | None, entry: Entry) -> dict[str, Any]:
    """`wanted` is a level to load, or a track whose floor and ceiling go with the gates already
    there, or None for those gates as they are. Returns what `race --json` prints."""
    with closing(AdrlLink(address, entry.vehicle, entry.tier)) as link:
        say(f"Connected to {address}; reading the level")
        link.survey(wanted)
        track = link.prepare()
        name, gates = resolve(entry.policy, track), len(track.gates)
        policy = load_policy(name)
        chosen = name if name == entry.policy else f"{entry.policy} chose {name}, which"
        say(f"{chosen} races {track.name}: {gates} gates, {track.length_m:.0f} m")
        with (
            closing(RecordWriter(entry.out, track, name, entry.vehicle)) as record,
            progress_bar("race", gates, timed=False) as update,
        ):

            def watch(step: Step) -> None:
                record.add(step)
                update(step.scores["next_gate"][0], _progress_note(step, gates))

            result = fly(link, policy, stop=True, watch=watch).summary(0)
            record.finish(result)
    return {**result, "policy": name, "track": track.name, "record": str(record.path)}


def _progress_note(step: Step, gates: int) -> str:
    score, speed = step.scores[0], np.linalg.norm(step.reading.states["vel"][0])
    time_s = score["gate_s"] if score["next_gate"] == gates else step.reading.time_s
    return (
        f"gate {score['next_gate']:2}/{gates}  {time_s:6.2f} s  {speed:4.1f} m/s  "
        f"contacts {score['collisions']}"
    )
