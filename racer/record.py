"""The flight record: a CSV file with a row for each control step, between two JSON comments.

`pandas.read_csv(path, comment="#")` reads it. docs/files.md gives the format.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import msgspec
import numpy as np

from policies.pilot import Mode
from racer.loop import Step
from tracks.errors import InputError
from tracks.files import TrackDocument, to_document
from tracks.jit import Array
from tracks.jsonfile import Versioned
from tracks.track import Track

FORMAT, FORMAT_VERSION = "hjb-racer flight record", 1
MAX_BYTES = 200_000_000
COLUMNS = (
    "t", "x", "y", "z", "vx", "vy", "vz", "qw", "qx", "qy", "qz", "p", "q", "r",
    "thrust_x", "thrust_y", "thrust_z", "cmd_p", "cmd_q", "cmd_r", "cmd_throttle",
    "next_gate", "gates_passed", "collisions", "touched", "mode",
)  # fmt: skip


class RecordWriter:
    """Each line reaches the file as it is written, so a crash keeps the flight so far."""

    def __init__(
        self,
        folder: Path,
        track: Track,
        policy: str,
        vehicle: str,
        rate_kp: tuple[float, ...] | None = None,
    ) -> None:
        began = datetime.now().astimezone()
        self.path, self._file = _create(folder, f"race-{began:%Y%m%d-%H%M%S}")
        self._comment(
            format=FORMAT,
            version=FORMAT_VERSION,
            began=began.isoformat(timespec="seconds"),
            policy=policy,
            vehicle=vehicle,
            rate_kp=rate_kp,
            track=to_document(track),
        )
        print(*COLUMNS, sep=",", file=self._file)

    def add(self, step: Step) -> None:
        """Record the batch's first drone."""
        state, score = step.reading.states[0], step.scores[0]
        vectors = (*state.item(), step.thrust[0], step.commands[0])
        numbers = (f"{number:.7g}" for vector in vectors for number in vector.tolist())
        counts = (
            score["next_gate"],
            score["passed"],
            score["collisions"],
            int(step.reading.touched[0]),
        )
        mode = Mode(step.modes[0]).name.lower()
        self._file.write(
            ",".join([f"{step.reading.time_s:.4f}", *numbers, *map(str, counts), mode]) + "\n"
        )

    def finish(self, result: dict[str, Any]) -> None:
        self._comment(result=result)

    def close(self) -> None:
        self._file.close()

    def _comment(self, **members: object) -> None:
        # Inside a name, a separator could start a spreadsheet cell, and so a formula.
        line = re.sub(r"[,;](?! )", lambda mark: f"\\u{ord(mark[0]):04x}", json.dumps(members))
        print("#", line, file=self._file)


def _create(folder: Path, stem: str) -> tuple[Path, TextIO]:
    """A new file, never one that is there."""
    path, numbers = folder / f"{stem}.csv", count(2)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        while True:
            with suppress(FileExistsError):
                return path, path.open("x", buffering=1, encoding="utf-8", newline="")
            path = folder / f"{stem}-{next(numbers)}.csv"
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Give another --out."
        ) from error


class Header(msgspec.Struct):
    policy: str
    vehicle: str
    track: TrackDocument
    rate_kp: tuple[float, float, float] | None = None


class Recording(NamedTuple):
    path: Path
    header: Header
    table: Array
    """A row for each step, with all of `COLUMNS` but the mode."""
    result: dict[str, Any]
    """Empty if the race did not come to its end."""

    def columns(self, *names: str) -> Array:
        return self.table[:, [COLUMNS.index(name) for name in names]].squeeze()


@contextmanager
def opened(path: Path) -> Iterator[str]:
    """The text of a record or a log. What goes wrong in reading it becomes one clear line."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
        yield path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, KeyError, IndexError, msgspec.DecodeError) as error:
        raise InputError(f"Cannot use {path}: {error}. Give the file as it was written.") from error


def parse_record(path: Path, text: str) -> Recording:
    if f'"{FORMAT}"' not in text[:100]:
        raise ValueError("it is not a flight record")
    first, *lines = filter(None, map(str.strip, text.splitlines()))
    if (version := msgspec.json.decode(first[1:], type=Versioned).version) != FORMAT_VERSION:
        remedy = "Upgrade hjb-racer" if version > FORMAT_VERSION else "Record the race again"
        raise InputError(f"{path} has format version {version}, not {FORMAT_VERSION}. {remedy}.")
    header, result = msgspec.json.decode(first[1:], type=Header), {}
    if lines and lines[-1].startswith("#") and lines[-1].endswith("}}"):
        result = json.loads(lines.pop()[1:])["result"]
    elif lines and not (text.endswith("\n") or lines[-1].upper().endswith(tuple(Mode.__members__))):
        lines.pop()  # a crash cut it short
    if len(lines) < 3:
        raise ValueError("it holds too little flight")
    if lines[0] != ",".join(COLUMNS):
        raise ValueError("its columns are not those of a flight record")
    table = np.loadtxt(lines[1:], delimiter=",", comments=None, usecols=range(len(COLUMNS) - 1))
    if not np.isfinite(table[:, : COLUMNS.index("r") + 1]).all():
        raise ValueError("a time or a state in it is not a finite number")
    return Recording(path, header, table, result)
