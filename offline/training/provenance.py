"""How a checkpoint was made, as its header records it."""

import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from policies.checkpoint import Checkpoint, Header, Input, Kind
from policies.drone import Drone
from policies.observations.catalog import Observation
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.files import TrackDocument, to_document
from tracks.track import Track

_CHECKOUT = Path(__file__).parents[2]


def current_commit() -> str:
    """Return git's name for the code that is running, or "unknown" outside a checkout."""
    if not ((_CHECKOUT / ".git").exists() and shutil.which("git")):
        return "unknown"
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(describe, cwd=_CHECKOUT, capture_output=True, text=True).stdout.strip()


def command_line(
    words: Sequence[str], seed: int, flags: Mapping[str, object], last: Sequence[str] = ()
) -> str:
    """Return an `hjb-racer` command with the seed and those of the flags that have a value."""
    given = [word for flag, value in flags.items() if value for word in (flag, str(value))]
    return shlex.join(["hjb-racer", *words, "--seed", str(seed), *given, *last])


@dataclass(frozen=True)
class Provenance:
    """The part of a checkpoint's header that is known when its stage begins."""

    stage: str
    command: str
    seed: int
    track: Track | None
    drone: Drone
    both_pads: bool = False
    config: dict[str, Any] | None = None
    start: Input | None = None
    records: tuple[Input, ...] = ()
    ranks: int = 1
    commit: str = field(default_factory=current_commit)

    def checkpoint(
        self,
        kind: Kind,
        observation: Observation,
        arrays: dict[str, Array],
        figures: Mapping[str, Any],
        *,
        complete: bool,
    ) -> Checkpoint:
        """Return the arrays as a checkpoint whose header says how they were made."""
        header = Header(
            kind=kind,
            observes=observation.name,
            stage=self.stage,
            command=self.command,
            seed=self.seed,
            commit=self.commit,
            track=msgspec.convert(to_document(self.track), TrackDocument) if self.track else None,
            both_pads=self.both_pads,
            drone=self.drone,
            config=self.config,
            start=self.start,
            records=self.records,
            ranks=self.ranks,
            figures=dict(figures),
            complete=complete,
        )
        return Checkpoint(header, arrays)

    def check_drone(self, path: Path, drone: Drone) -> None:
        """Refuse to build on the file at `path` if its `drone` is not the one of this run."""
        if drone != self.drone:
            raise InputError(
                f"{path} is for another drone. Give the --drone that it was made for, or another "
                "--out."
            )

    def check_resumes(self, path: Path, command: str, drone: Drone) -> None:
        """Refuse to go on from the file at `path` if another command or drone began it."""
        self.check_drone(path, drone)
        if command != self.command:
            raise InputError(f"{path.parent} was begun as `{command}`. Resume it that way.")
