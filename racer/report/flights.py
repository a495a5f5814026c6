"""A flight to look at, whichever file it came from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from racer.referee import PENALTY_S
from racer.results import RACING_MODES
from tracks.jit import Array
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

    @property
    def speed(self) -> Array:
        return np.asarray(np.linalg.norm(self.vel, axis=1))


def unfinished(passed: int, missed: int, collisions: int, track: Track | None) -> dict[str, Any]:
    return {
        **{f"{mode.name.lower()}_share": None for mode in RACING_MODES},
        "track": track.name if track else None,
        "finished": False,
        "clean": False,
        "time_s": None,
        "total_s": None,
        "penalty_s": PENALTY_S * collisions,
        "gates_passed": passed,
        "gates_missed": missed,
        "gates_total": len(track.gates) if track else None,
        "collisions": collisions,
    }
