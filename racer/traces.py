"""Keep the steps of a batch's races in bounded memory, until it is known which of them failed."""

from collections.abc import Iterator

import numpy as np

from policies.control.aids import Mode
from policies.state import STATE
from racer.link import Reading
from racer.loop import Step
from tracks.base.arrays import Array

MAX_BYTES = 200_000_000
"""This holds about 4,000 races of 10 s, or 130 of 300 s."""

_SCORE_FIELDS = ("next_gate", "passed", "collisions")
TRACE = np.dtype(
    [
        ("time_s", "f8"),
        ("race", "i4"),
        ("state", STATE),
        ("thrust", "f4", 3),
        ("command", "f4", 4),
        *((field, "i4") for field in _SCORE_FIELDS),
        ("touched", "?"),
        ("mode", "i1"),
    ],
    align=True,
)
"""This record is one step of one race, with all that a flight record tells of it."""


class Tracer:
    """Watches some races of a batch, and keeps their steps up to the first after each one's end.

    When it holds over `MAX_BYTES`, it forgets the later half of its races, but it always keeps the
    `fewest` first.
    """

    def __init__(self, races: Array, fewest: int) -> None:
        self.races = races
        """These are the numbers of the races that it has not forgotten, in order."""
        self._fewest = fewest
        self._under_way = races
        self._steps: list[Array] = []
        self._bytes = 0

    def watch(self, step: Step) -> None:
        """Keep this step of the races that are under way."""
        races = self._under_way
        if not len(races):
            return
        rows = np.zeros(len(races), TRACE)
        rows["time_s"] = step.reading.time_s
        rows["race"] = races
        rows["state"] = step.reading.states.take(races)
        rows["thrust"] = step.thrust[races]
        rows["command"] = step.commands[races]
        for field in _SCORE_FIELDS:
            rows[field] = step.scores[field][races]
        rows["touched"] = step.reading.touched[races]
        rows["mode"] = step.modes[races]
        self._steps.append(rows)
        self._bytes += rows.nbytes
        self._under_way = races[rows["mode"] != Mode.STOP]
        while self._bytes > MAX_BYTES and len(self.races) > self._fewest:
            self._forget_later_half()

    def trace(self, race: int) -> Array:
        """Return the `TRACE` of one of `races`, with a row for each step."""
        return np.concatenate([rows[rows["race"] == race] for rows in self._steps], dtype=TRACE)

    def _forget_later_half(self) -> None:
        self.races = self.races[: max(len(self.races) // 2, self._fewest)]
        last = self.races[-1]
        self._under_way = self._under_way[self._under_way <= last]
        for index, rows in enumerate(self._steps):
            self._steps[index] = rows.compress(rows["race"] <= last)
        self._bytes = sum(rows.nbytes for rows in self._steps)


def steps_of(trace: Array) -> Iterator[Step]:
    """Yield the rows of one race's `TRACE` as the steps of a batch that has one drone."""
    for row in trace[:, None]:
        reading = Reading(float(row["time_s"][0]), row["state"], row["touched"])
        yield Step(reading, row, row["mode"], row["thrust"], row["command"])
