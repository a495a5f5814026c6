"""The table that `evaluate --out` writes, with a line for each race. docs/racing.md explains it."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from offline.evaluation.batches import Batch, Flown
from racer.failures import Cause
from racer.results import Ending
from tracks.base.arrays import Array
from tracks.base.text import printable
from tracks.base.writing import explaining_write_errors

_LINES_AT_ONCE = 10_000
"""A million lines would take gigabytes as Python objects."""
_FORMULA_START = re.compile(r"""(?:^|(?<=[,;]))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
"""A spreadsheet may begin a cell at any comma or semicolon, and takes full-width signs too."""


def append_races(
    path: Path, row: int, batch: Batch, flown: Flown, records: Mapping[int, Path]
) -> None:
    """Add the races of the evaluation's row number `row` to the table, after a header if it is new.

    `records` holds the paths of the flight records, by the race's index.
    """
    policies = np.array([_inert(entrant.name) for entrant in flown.entrants], object)
    tracks = np.array([_inert(track.name) for track in batch.tracks], object)
    record_names = {race: record.name for race, record in records.items()}
    count = len(flown.failures)
    with explaining_write_errors(path), path.open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for first in range(0, count, _LINES_AT_ONCE):
            races = np.arange(first, min(first + _LINES_AT_ONCE, count))
            columns = {
                "row": np.full(len(races), row),
                "policy": policies[races // batch.races],
                "track": tracks[races // batch.races],
                "race": races + 1,
                **_outcome_columns(flown, races),
                **_failure_columns(flown.failures[races]),
                **_draw_columns(flown.draws[races]),
                "record": np.array([record_names.get(race, "") for race in races.tolist()]),
            }
            if not file.tell():
                writer.writerow(columns)
            writer.writerows(zip(*(cells.tolist() for cells in columns.values()), strict=True))


def _inert(name: str) -> str:
    """Return a name on one line, with an apostrophe wherever a formula could begin."""
    return _FORMULA_START.sub("'", printable(name))


def _outcome_columns(flown: Flown, races: Array) -> dict[str, Array]:
    results = flown.results.take(races)
    return {
        "ending": np.array([ending.label for ending in Ending])[results.endings],
        "clean": results.clean,
        "time_s": _only(results.finished, _rounded(results.scores["gate_s"])),
        "total_s": _only(results.finished, _rounded(results.time_s)),
        "gates_passed": results.scores["passed"],
        "gates_missed": results.scores["missed"],
        "collisions": results.scores["collisions"],
    }


def _failure_columns(failures: Array) -> dict[str, Array]:
    columns = {
        "cause": np.array([cause.label for cause in Cause])[failures["cause"]],
        "gate": failures["gate"] + 1,
        "heading_for_gate": failures["next_gate"] + 1,
        "failure_time_s": _rounded(failures["time_s"]),
        **_vector_columns("failure", failures["pos"]),
    }
    has_failed = failures["cause"] != Cause.NONE
    return {name: _only(has_failed, cells) for name, cells in columns.items()}


def _draw_columns(draws: Array) -> dict[str, Array]:
    return {
        "thrust_scale": _rounded(draws["thrust_scale"], 4),
        "drag_scale": _rounded(draws["drag_scale"], 4),
        "delay_ms": _rounded(draws["delay_ms"]),
        **_vector_columns("wind", draws["wind"]),
        **_vector_columns("start", draws["start"]),
    }


def _vector_columns(name: str, vectors: Array) -> dict[str, Array]:
    return {f"{name}_{axis}": _rounded(vectors[:, index]) for index, axis in enumerate("xyz")}


def _rounded(numbers: Array, decimals: int = 3) -> Array:
    return np.round(numbers.astype(float), decimals)


def _only(is_given: Array, cells: Array) -> Array:
    """Return the cells, with those that are not given left empty."""
    return np.where(is_given, cells.astype(object), "")
