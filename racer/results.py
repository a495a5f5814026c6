"""What came of a batch of races."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from policies.control.aids import Mode
from racer.referee import PENALTY_S
from racer.summaries import Outcome, RaceSummary, Shares, Statistics
from tracks.base.arrays import Array

RACING_MODES = tuple(mode for mode in Mode if mode != Mode.STOP)


class Labelled(IntEnum):
    """Codes that arrays hold as numbers, and results as words."""

    @property
    def label(self) -> str:
        """The name that results give it, such as "time-limit"."""
        return self.name.lower().replace("_", "-")


class Ending(Labelled):
    """How a race came to its end."""

    FINISHED = 0
    """The drone crossed the last gate, whatever it missed on the way, as in ADRL."""
    DISQUALIFIED = 1
    TIME_LIMIT = 2
    STUCK = 3
    ENDED_BY_SIMULATOR = 4
    UNCONFIRMED = 5
    """The drone crossed the last gate as we know it, and the simulator did not count that."""


def outcome_of(
    time_s: float | None, passed: int, missed: int, gates_total: int | None, collisions: int
) -> Outcome:
    """Return what a race's counts tell of it. `time_s` is None if it did not finish."""
    finished = time_s is not None
    penalty_s = PENALTY_S * collisions
    return Outcome(
        finished=finished,
        clean=finished and not (missed or collisions),
        ending=Ending.FINISHED.label if finished else None,
        disqualified=None,
        time_s=None if time_s is None else round(time_s, 3),
        total_s=None if time_s is None else round(time_s + penalty_s, 3),
        penalty_s=penalty_s,
        gates_passed=passed,
        gates_missed=missed,
        gates_total=gates_total,
        collisions=collisions,
        tier=None,
        wall_time_s=None,
        min_clearance_m=None,
    )


def shares_of(steps: Array) -> Shares[float]:
    """Return who flew what part of the racing, given the number of steps in each `Mode`."""
    total = max(sum(int(steps[mode]) for mode in RACING_MODES), 1)
    return Shares(
        policy_share=int(steps[Mode.POLICY]) / total,
        transit_share=int(steps[Mode.TRANSIT]) / total,
        recovery_share=int(steps[Mode.RECOVERY]) / total,
    )


@dataclass(frozen=True)
class Results:
    """What came of N races. Each array has one row for each race.

    Attributes:
        scores: The referee's final `SCORE`s.
        gates_total: The number of gates on each race's course.
        steps: The (N, modes) numbers of control steps that were flown in each `Mode`.
        endings: Each race's `Ending`.
    """

    scores: Array
    gates_total: Array
    steps: Array
    endings: Array

    @classmethod
    def join(cls, parts: Sequence["Results"]) -> "Results":
        """Return the races of all the parts as one batch."""
        return cls(
            *(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(cls))
        )

    def take(self, races: Array) -> "Results":
        """Return the races with these numbers."""
        return Results(*(getattr(self, field.name)[races] for field in fields(self)))

    @property
    def finished(self) -> Array:
        """Whether each drone crossed the last gate, whatever it missed on the way, as in ADRL."""
        return np.asarray(self.endings == Ending.FINISHED)

    @property
    def complete(self) -> Array:
        """Whether each race finished with every gate passed. Only such a race has a lap time."""
        return np.asarray(self.finished & (self.scores["passed"] == self.gates_total))

    @property
    def clean(self) -> Array:
        """Whether each race was complete and had no contact."""
        return np.asarray(self.complete & (self.scores["collisions"] == 0))

    @property
    def time_s(self) -> Array:
        """Each race's time with its penalties, which means nothing if it did not finish."""
        time_s: Array = self.scores["gate_s"] + PENALTY_S * self.scores["collisions"]
        return time_s

    def shares(self, races: int | slice = slice(None)) -> Shares[float]:
        """Return who flew what part of these races' steps."""
        return shares_of(np.atleast_2d(self.steps[races]).sum(axis=0))

    def summary(self, race: int) -> RaceSummary:
        """Return one race, under the names that `race --json` prints."""
        score = self.scores[race]
        ending = Ending(self.endings[race])
        outcome = outcome_of(
            time_s=float(score["gate_s"]) if ending is Ending.FINISHED else None,
            passed=int(score["passed"]),
            missed=int(score["missed"]),
            gates_total=int(self.gates_total[race]),
            collisions=int(score["collisions"]),
        )
        outcome["clean"] = bool(self.clean[race])
        outcome["ending"] = ending.label
        outcome["disqualified"] = ending is Ending.DISQUALIFIED
        return {**outcome, **self.shares(race)}

    def statistics(self) -> Statistics:
        """Return the figures over all the races, under the names that `evaluate --json` prints."""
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
