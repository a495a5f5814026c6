"""A flight to look at, whichever file it came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from policies.control.aids import Mode
from racer.referee import PENALTY_S
from racer.results import RACING_MODES
from tracks.base.arrays import Array
from tracks.track import Track


@dataclass(frozen=True)
class Flight:
    """The arrays have a row for each sample. What a file does not hold is NaN."""

    label: str
    track: Track | None
    result: dict[str, Any]
    """Under the names that `report --json` prints."""
    t: Array
    pos: Array
    vel: Array
    quat: Array
    rates: Array
    throttle: Array
    next_gate: Array
    modes: Array
    """The `Mode` that flew from each sample on."""

    @property
    def racer(self) -> str:
        """The policy's name without its folder, or else the vehicle's."""
        return Path(self.result["policy"] or self.result["vehicle"]).name

    @property
    def speed(self) -> Array:
        return np.asarray(np.linalg.norm(self.vel, axis=1))


AID_COLOURS = {Mode.TRANSIT: "darkorange", Mode.RECOVERY: "crimson"}


def flown_in(mode: Mode, modes: Array) -> Array:
    """Mark the samples on the stretches that a mode flew, with the one at each stretch's end."""
    return np.asarray((modes == mode) | np.append(False, modes[:-1] == mode))


def shares(modes: Array) -> dict[str, float | None]:
    """Return each mode's share of the racing steps, or None for each if no step tells."""
    steps = {mode: int((modes == mode).sum()) for mode in RACING_MODES}
    total = sum(steps.values())
    return {
        f"{mode.name.lower()}_share": count / total if total else None
        for mode, count in steps.items()
    }


def result_of(
    track: Track | None, passed: int, missed: int, collisions: int, time_s: float | None
) -> dict[str, Any]:
    """Return the result that these counts tell. `time_s` is None if the race was not finished."""
    finished = time_s is not None
    penalty_s = PENALTY_S * collisions
    return {
        "track": track.name if track else None,
        "finished": finished,
        "clean": finished and not (missed or collisions),
        "time_s": None if time_s is None else round(time_s, 3),
        "total_s": None if time_s is None else round(time_s + penalty_s, 3),
        "penalty_s": penalty_s,
        "gates_passed": passed,
        "gates_missed": missed,
        "gates_total": len(track.gates) if track else None,
        "collisions": collisions,
        "tier": None,
        "disqualified": None,
        "wall_time_s": None,
        "min_clearance_m": None,
        "ending": "finished" if finished else None,
    }
