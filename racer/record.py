"""The flight record: a CSV file with a row for each control step, between two JSON comments.

`pandas.read_csv(path, comment="#")` reads it. docs/files.md gives the format.
"""

import csv
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from policies.control.aids import Mode
from racer.loop import Step
from racer.summaries import Outcome
from tracks.base.arrays import Array
from tracks.base.errors import InputError, RacerError
from tracks.base.jsonfile import Schema, Versioned
from tracks.base.writing import claim_unused, explaining_write_errors, numbered
from tracks.files import TrackDocument, to_document
from tracks.track import Track

FORMAT = "hjb-racer flight record"
FORMAT_VERSION = 1
MAX_BYTES = 200_000_000
COLUMNS = (
    "t", "x", "y", "z", "vx", "vy", "vz", "qw", "qx", "qy", "qz", "p", "q", "r",
    "thrust_x", "thrust_y", "thrust_z", "cmd_p", "cmd_q", "cmd_r", "cmd_throttle",
    "next_gate", "gates_passed", "collisions", "touched", "mode",
)  # fmt: skip
_MOST_LINE_POINTS = 1200
_LEAST_LINE_STRIDE = 4
_MODES = {mode.name.lower(): mode for mode in Mode}
_OPTIONAL_KEYS = ("ending", "disqualified", "tier", "wall_time_s", "min_clearance_m")
"""The last line of a record may lack these keys of `Outcome`."""


class RecordWriter:
    """Writes one record. Each line reaches the file at once, so a crash keeps the flight so far."""

    def __init__(
        self,
        folder: Path,
        track: Track,
        policy: str,
        vehicle: str,
        rate_kp: tuple[float, ...] | None = None,
        *,
        why: str | None = None,
        line: Array | None = None,
        is_dated: bool = True,
        stem: str | None = None,
    ) -> None:
        """Begin a record in the folder, under an unused name: `stem`, or else the date and time.

        `why` is the reason for which `best` chose the policy, and `line` holds the (n, 3)
        positions of a racing line that was planned. A record that is not `is_dated` has the date
        in its name alone, so that the same race gives the same bytes.
        """
        began = datetime.now().astimezone()
        header = _comment(
            format=FORMAT,
            version=FORMAT_VERSION,
            began=began.isoformat(timespec="seconds") if is_dated else None,
            policy=policy,
            why=why,
            vehicle=vehicle,
            rate_kp=rate_kp,
            track=to_document(track),
            line=None if line is None else _line_text(line),
        )
        stem = stem or f"race-{began:%Y%m%d-%H%M%S}"
        self.path = claim_unused(numbered(folder / f"{stem}.csv"))
        with explaining_write_errors(self.path):
            self._file = self.path.open("w", buffering=1, encoding="utf-8", newline="")
        try:
            self._write(f"{header}\n{','.join(COLUMNS)}")
        except RacerError:
            with suppress(OSError):
                self._file.close()
            self.path.unlink()
            raise

    def add(self, step: Step) -> None:
        """Record the batch's first drone."""
        state = step.reading.states[0]
        score = step.scores[0]
        vectors = (*state.item(), step.thrust[0], step.commands[0])
        numbers = (f"{number:.7g}" for vector in vectors for number in vector.tolist())
        counts = (
            score["next_gate"],
            score["passed"],
            score["collisions"],
            int(step.reading.touched[0]),
        )
        mode = Mode(step.modes[0]).name.lower()
        self._write(",".join([f"{step.reading.time_s:.4f}", *numbers, *map(str, counts), mode]))

    def finish(self, result: Outcome) -> None:
        """Write the race's result as the last line."""
        self._write(_comment(result=result))

    def close(self) -> None:
        """Close the file. This fails again after a line that the disk had no room for."""
        with explaining_write_errors(self.path):
            self._file.close()

    def _write(self, line: str) -> None:
        with explaining_write_errors(self.path):
            self._file.write(line + "\n")


def _line_text(line: Array) -> str:
    """Return the line thinned and without commas, so that it fits one cell of a spreadsheet."""
    stride = max(math.ceil(len(line) / _MOST_LINE_POINTS), _LEAST_LINE_STRIDE)
    return " ".join(f"{number:.2f}" for number in line[::stride].ravel().tolist())


def _comment(**members: object) -> str:
    document = json.dumps(members, default=lambda numpy_value: numpy_value.tolist())
    # Inside a name, a separator could start a spreadsheet cell, and so a formula.
    return "# " + re.sub(r"[,;](?! )", lambda mark: f"\\u{ord(mark[0]):04x}", document)


class Header(msgspec.Struct):
    """A record's first line."""

    policy: str
    vehicle: str
    track: TrackDocument
    rate_kp: tuple[float, float, float] | None = None
    why: str | None = None
    line: str | None = None

    def __post_init__(self) -> None:
        points = self.line_points()
        if points is not None and not np.isfinite(points).all():
            raise ValueError("the racing line has a number that is not finite")

    def line_points(self) -> Array | None:
        """Return the (n, 3) positions of the planned racing line, if there is one."""
        return np.array(self.line.split(), float).reshape(-1, 3) if self.line else None


class _LastLine(msgspec.Struct):
    result: dict[str, Any]


class Recording(NamedTuple):
    """A flight record that has been read and checked.

    Attributes:
        table: A row for each step, with all of `COLUMNS` but the mode.
        modes: The `Mode` of each step.
        result: What the last line says, or None if the record was cut short.
    """

    path: Path
    header: Header
    table: Array
    modes: Array
    result: Outcome | None

    def columns(self, *names: str) -> Array:
        """Return the named columns of the table. A single one is a vector."""
        return self.table[:, [COLUMNS.index(name) for name in names]].squeeze()


@contextmanager
def opened(path: Path) -> Iterator[str]:
    """Yield the text of a record or a log. A fault in reading it becomes a one-line error."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
        yield path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(
            f"Cannot use {path}: it is not UTF-8 text. Give the file as it was written."
        ) from error
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(f"Cannot use {path}: {error}. Give the file as it was written.") from error


def parse_record(path: Path, text: str) -> Recording:
    """Read a record's text. A fault in it is a ValueError, which `opened` explains."""
    if f'"{FORMAT}"' not in text[:100]:
        raise ValueError("it is not a flight record")
    if not text.startswith('"'):
        return _parse_lines(path, text.split("\n"))
    # A spreadsheet quotes the comments' cells, and pads all rows to one length.
    try:
        rows = csv.reader(text.split("\n"))
        return _parse_lines(path, [",".join(cells).rstrip(",") for cells in rows])
    except (ValueError, csv.Error) as error:
        raise ValueError(f"a spreadsheet changed it, and {error}") from error


def _parse_lines(path: Path, lines: list[str]) -> Recording:
    """Read the pieces of a record between its line ends, of which the last may be cut short."""
    filled = {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}
    first = filled.pop(min(filled))
    if (version := _decode(first, Versioned, "first").version) != FORMAT_VERSION:
        remedy = "Upgrade hjb-racer" if version > FORMAT_VERSION else "Record the race again"
        raise InputError(f"{path} has format version {version}, not {FORMAT_VERSION}. {remedy}.")
    header = _decode(first, Header, "first")

    if not filled.get(len(lines), "").endswith(("}}", *(f",{name}" for name in _MODES))):
        filled.pop(len(lines), None)  # A crash or a full disk cut it short.
    result = None
    if filled and filled[max(filled)].startswith("#"):
        result = _outcome(filled.pop(max(filled)))
    if len(filled) < 3:
        raise ValueError("it holds too little flight")
    if filled.pop(min(filled)) != ",".join(COLUMNS):
        raise ValueError("its columns are not those of a flight record")
    table, modes = _steps(filled, len(header.track.gates) * header.track.laps)
    return Recording(path, header, table, modes, result)


def _outcome(comment: str) -> Outcome:
    """Read the last line. Its shares are left out, since the rows tell them."""
    given = _decode(comment, _LastLine, "last").result
    with _explaining_faults("last"):
        outcome = msgspec.convert(dict.fromkeys(_OPTIONAL_KEYS) | given, Outcome)
        if outcome["finished"] and outcome["time_s"] is None:
            raise ValueError("a finished race lacks its `time_s`")
    return outcome


def _decode(comment: str, schema: type[Schema], which: str) -> Schema:
    with _explaining_faults(which):
        # Unlike msgspec's parser, json's takes a name with a lone surrogate.
        return msgspec.convert(json.loads(comment.removeprefix("#")), schema)


@contextmanager
def _explaining_faults(which: str) -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise ValueError(f"its {which} line is nested too deeply") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f"its {which} line is not valid ({error})") from error


def _steps(rows: dict[int, str], gates_total: int) -> tuple[Array, Array]:
    """Return the table and the modes of these rows, whose keys are their line numbers."""
    table = np.empty((len(rows), len(COLUMNS) - 1))
    modes = np.empty(len(rows), int)
    for index, (number, row) in enumerate(rows.items()):
        *cells, mode = row.split(",")
        if len(cells) != table.shape[1]:
            raise ValueError(f"line {number} has {len(cells) + 1} cells, not {len(COLUMNS)}")
        if mode not in _MODES:
            raise ValueError(f"line {number} has the unknown mode {mode[:20]!r}")
        modes[index] = _MODES[mode]
        try:
            table[index] = cells
        except ValueError as error:
            raise ValueError(f"line {number} has a cell that is no number ({error})") from error

    states = table[:, : COLUMNS.index("r") + 1]
    counts = table[:, COLUMNS.index("next_gate") :]
    next_gate, passed = counts.T[:2]
    is_count = np.isfinite(counts) & (counts >= 0) & (counts == counts.round())
    checks = {
        "a time or a state that is not a finite number": np.isfinite(states).all(axis=1),
        "a count that is not a whole number": is_count.all(axis=1),
        "more gates than there are": (passed <= next_gate) & (next_gate <= gates_total),
        "a time that is out of order": np.append(True, states[1:, 0] >= states[:-1, 0]),
    }
    for fault, is_sound in checks.items():
        if not is_sound.all():
            raise ValueError(f"line {list(rows)[is_sound.argmin()]} has {fault}")
    return table, modes
