"""`race` and `evaluate` for Python. Each returns what its command prints with `--json`."""

from os import PathLike
from pathlib import Path
from typing import Any

from hjb_racer import evaluation
from hjb_racer.racing import race_on
from policies.catalog import BEST, Entrant, PolicyChoice, enter
from policies.drone import Drone, load_drone
from racer.race import RaceOptions
from tracks.base.errors import InputError
from tracks.files import DEFAULT_TRACK, load_track
from tracks.track import Track


def race(
    policy: PolicyChoice = BEST,
    track: Track | str | Path | None = None,
    *,
    sim: str | None = None,
    drone: Drone | str | Path | None = None,
    takeoff_height: float = 0.0,
    out: str | Path = "runs",
) -> dict[str, Any]:
    """One race over RPC, in real time: on the simulator at `sim`, or else on the mock."""
    wanted = track if isinstance(track, str | None) else _as_track(track)
    entry = RaceOptions(policy, takeoff_height=takeoff_height, out=Path(out))
    return race_on(sim, wanted, None if drone is None else _as_drone(drone), entry)


def evaluate(
    policy: PolicyChoice = BEST,
    track: Track | str | Path | None = None,
    *,
    races: int = 200,
    seed: int = 0,
    drone: Drone | str | Path | None = None,
    recovery: bool = False,
) -> dict[str, Any]:
    """Seeded races in this process, under the standard conditions."""
    options = evaluation.Evaluation(races, seed=seed, drone=_as_drone(drone), recovery=recovery)
    return evaluation.evaluate([policy], [_as_track(track)], options)[0]


def load_policy(policy: PolicyChoice) -> Entrant:
    """Load a shipped policy by name, a checkpoint file, or `file.py:Class`."""
    return enter(policy)


def _as_track(track: object) -> Track:
    if isinstance(track, Track):
        return track
    if track is None or isinstance(track, str | PathLike):
        return load_track(DEFAULT_TRACK if track is None else Path(track))
    raise InputError(f"{track!r} is no track. Give a Track, a built-in's name or a track file.")


def _as_drone(drone: object) -> Drone:
    if isinstance(drone, Drone):
        return drone
    if drone is None or isinstance(drone, str | PathLike):
        return load_drone(None if drone is None else Path(drone))
    raise InputError(f"{drone!r} is no drone. Give a Drone, or a drone file.")
