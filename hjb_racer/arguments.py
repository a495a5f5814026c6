"""Turn what a caller of the API gives into what the packages take, or say what is wrong with it."""

import math
from collections.abc import Callable, Collection
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np

from offline.sim.slow_link import Latency
from policies.catalog import PolicyChoice, enter
from policies.checkpoint import Header, load_checkpoint
from policies.drone import ADRL_DRONE, Drone, load_drone
from policies.entrant import Entrant
from tracks.base.errors import InputError
from tracks.base.progress import say
from tracks.base.values import as_choice, checked_number, describe
from tracks.circuits import random_circuits
from tracks.files import load_track
from tracks.generator import random_tracks
from tracks.scatter import random_scenery
from tracks.track import Track

PathChoice = str | PathLike[str]
TrackChoice = Track | PathChoice
DroneChoice = Drone | PathChoice

_MAX_LATENCY_MS = 1000
_MAX_SEED = 2**63 - 1
_MAX_RANDOM_TRACKS = 100_000
_RANDOM_KINDS: dict[str, Callable[..., list[Track]]] = {
    "plain": random_tracks,
    "circuits": random_circuits,
    "scenery": random_scenery,
}


def load_policy(policy: PolicyChoice) -> Entrant:
    """Load a policy once, to race it many times or to call it from a controller of your own.

    Args:
        policy: A shipped policy's name, a checkpoint file, "file.py:Class", or an object with a
            `command` or a `thrust` method.

    Returns:
        The policy, which `race` and `evaluate` fly as they would its name. Its `command(view)`
        gives a `Command`, and its `thrust(view)` gives (N, 3) thrust vectors in newtons.
    """
    return enter(policy)


def header_in(file: object) -> Header | None:
    """Return the header, if this is a checkpoint file, which can give a track, drone or config."""
    if isinstance(file, str | PathLike) and Path(file).suffix == ".npz":
        return load_checkpoint(Path(file)).header
    return None


def as_track(track: object) -> Track:
    """Return a `Track` as it is, or load a built-in track or a file. None is the default track."""
    if isinstance(track, Track):
        return track
    if track is None:
        return load_track()
    if header := header_in(track):
        if header.track is None:
            raise InputError(f"{track} is not tuned to a track. Give a track's name or file.")
        return header.track.to_track()
    if isinstance(track, str | PathLike):
        return load_track(track if isinstance(track, str) else Path(track))
    raise _wrong("track", track, "a Track, a built-in track's name or a track file")


def as_drone(drone: object) -> Drone | None:
    """Return a `Drone` or None as it is, or load a drone file."""
    if isinstance(drone, Drone | None):
        return drone
    if header := header_in(drone):
        return header.drone
    if isinstance(drone, str | PathLike):
        return load_drone(Path(drone))
    raise _wrong("drone", drone, "a Drone, or a drone file")


def flown_drone(entrant: Entrant, given: Drone | None) -> Drone:
    """Return the drone to simulate: the given one, or else the one that the policy is made for."""
    if given is None and entrant.controller.drone != ADRL_DRONE:
        say(f"{entrant.name} flies the drone that it is made for, which is not ADRL's.")
    return given or entrant.controller.drone


def as_path(name: str, path: object) -> Path:
    """Return the argument of this name as a path."""
    if not isinstance(path, str | PathLike):
        raise _wrong(name, path, "a path")
    return Path(path)


def as_folder(name: str, folder: object) -> Path:
    """Return the argument of this name as the path of a folder, which need not exist yet."""
    path = as_path(name, folder)
    if path.is_file():
        raise InputError(f"{name} is {path}, which is a file. Give a folder.")
    return path


def as_paths(name: str, paths: object) -> list[Path]:
    """Return the argument of this name, which is one path or several, as a list."""
    several = paths if isinstance(paths, Collection) and not isinstance(paths, str) else [paths]
    if not several:
        raise _wrong(name, paths, "a path, or a list of one or more")
    return [as_path(name, path) for path in several]


def as_text(name: str, text: object) -> str:
    """Return the argument of this name, if it is a string."""
    if not isinstance(text, str):
        raise _wrong(name, text, "a string")
    return text


def as_flag(name: str, flag: object) -> bool:
    """Return the argument of this name, if it is True or False."""
    if not isinstance(flag, bool | np.bool_):
        raise _wrong(name, flag, "True or False")
    return bool(flag)


def as_integer(name: str, number: object, least: int = 1, most: float = math.inf) -> int:
    """Return the argument of this name, if it is a whole number in the range."""
    if isinstance(number, Integral) and not isinstance(number, bool):
        whole = int(number)
        if least <= whole <= most:
            return whole
    span = f"{least} or more" if math.isinf(most) else f"from {least} to {most}"
    raise _wrong(name, number, f"a whole number, {span}")


def as_positive(name: str, number: object, most: float = math.inf) -> float:
    """Return the argument of this name, if it is a finite number over 0 and up to `most`."""
    checked = checked_number(name, number, 0, most)
    if not 0 < checked < math.inf:
        raise _wrong(name, number, "a finite number over 0")
    return checked


def as_seed(seed: object) -> int:
    """Return the seed, if every random generator that we use can take it."""
    return as_integer("seed", seed, 0, _MAX_SEED)


def as_random_kind(kind: object, count: object) -> tuple[Callable[..., list[Track]], int]:
    """Return the generator of this kind of random track, and the number of tracks to draw."""
    count = as_integer("random_tracks", count, 0, _MAX_RANDOM_TRACKS)
    kind = as_choice("random_kind", kind, _RANDOM_KINDS)
    if kind != "plain" and not count:
        raise InputError(
            f"Say how many {kind} tracks to race, with --random-tracks or random_tracks."
        )
    return _RANDOM_KINDS[kind], count


def as_latency(delay_ms: object, jitter_ms: object, stall_ms: object) -> Latency:
    """Return the slow link that these three arguments describe."""
    return Latency(
        checked_number("delay_ms", delay_ms, 0, _MAX_LATENCY_MS),
        checked_number("jitter_ms", jitter_ms, 0, _MAX_LATENCY_MS),
        checked_number("stall_ms", stall_ms, 0, _MAX_LATENCY_MS),
    )


def _wrong(name: str, value: object, wanted: str) -> InputError:
    return InputError(f"{name} is {describe(value)}. Give {wanted}.")
