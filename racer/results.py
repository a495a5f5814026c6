"""What came of a batch of races."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

import numpy as np

from policies.control.aids import Mode
from racer.referee import PENALTY_S
from tracks.base.arrays import Array

RACING_MODES = tuple(mode for mode in Mode if mode != Mode.STOP)


class Ending(IntEnum):
    """How a race came to its end."""

    FINISHED = 0
    """The drone crossed the last gate, whatever it missed on the way, as in ADRL."""
    DISQUALIFIED = 1
    TIME_LIMIT = 2
    STUCK = 3
    ENDED_BY_SIMULATOR = 4
    UNCONFIRMED = 5
    """The drone crossed the last gate as we know it, and the simulator did not count that."""

    @property
    def label(self) -> str:
        """The name that results give it, such as "time-limit"."""
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True)
class Results:
    """Each array has one row for each race."""

    scores: Array
    """The referee's final `SCORE`s."""
    gates_total: Array
    steps: Array
    """(N, modes) control steps flown in each `Mode`."""
    endings: Array
    """Each race's `Ending`."""

    @classmethod
    def join(cls, parts: Sequence["Results"]) -> "Results":
        return cls(
            *(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(cls))
        )

    @property
    def finished(self) -> Array:
        """Crossed the last gate, whatever was missed on the way, as in ADRL."""
        return np.asarray(self.endings == Ending.FINISHED)

    @property
    def complete(self) -> Array:
        """Finished with every gate passed. Only such a race has a lap time."""
        return np.asarray(self.finished & (self.scores["passed"] == self.gates_total))

    @property
    def clean(self) -> Array:
        return np.asarray(self.complete & (self.scores["collisions"] == 0))

    @property
    def time_s(self) -> Array:
        """With penalties. It means nothing for a race that did not finish."""
        time_s: Array = self.scores["gate_s"] + PENALTY_S * self.scores["collisions"]
        return time_s

    def shares(self, races: int | slice = slice(None)) -> dict[str, float]:
        """Who flew what part of these races' steps: `policy_share`, `transit_share`, ..."""
        steps = {mode: int(self.steps[races, mode].sum()) for mode in RACING_MODES}
        total = max(sum(steps.values()), 1)
        return {f"{mode.name.lower()}_share": count / total for mode, count in steps.items()}

    def summary(self, race: int) -> dict[str, Any]:
        """One race, under the names that `race --json` prints."""
        score, finished = self.scores[race], bool(self.finished[race])
        return {
            "finished": finished,
            "clean": bool(self.clean[race]),
            "ending": Ending(self.endings[race]).label,
            "disqualified": bool(self.endings[race] == Ending.DISQUALIFIED),
            "time_s": round(float(score["gate_s"]), 3) if finished else None,
            "total_s": round(float(self.time_s[race]), 3) if finished else None,
            "penalty_s": PENALTY_S * int(score["collisions"]),
            "gates_passed": int(score["passed"]),
            "gates_missed": int(score["missed"]),
            "gates_total": int(self.gates_total[race]),
            "collisions": int(score["collisions"]),
            **self.shares(race),
        }

    def statistics(self) -> dict[str, Any]:
        """All the races, under the names that `evaluate --json` prints."""
        times = self.time_s[self.complete]
        return {
            "races": len(self.scores),
            "finished": int(self.finished.sum()),
            "complete": len(times),
            "clean": int(self.clean.sum()),
            "time_s_mean": round(float(times.mean()), 3) if len(times) else None,
            "time_s_std": round(float(times.std()), 3) if len(times) else None,
            "collisions_mean": float(self.scores["collisions"].mean()),
            "gates_passed_mean": float(self.scores["passed"].mean()),
            "gates_missed_mean": float(self.scores["missed"].mean()),
            **self.shares(),
        }
