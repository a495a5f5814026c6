"""The flight record: a CSV file with a row for each control step, between two JSON comments.

`pandas.read_csv(path, comment="#")` reads it. docs/files.md gives the format.
"""

import json
import re
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from policies.pilot import Mode
from racer.loop import Step
from tracks.errors import InputError
from tracks.files import to_document
from tracks.track import Track

FORMAT_VERSION = 1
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
            format="hjb-racer flight record",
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
