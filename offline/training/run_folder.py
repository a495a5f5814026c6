"""A training run: what the user asked for, and the folder that its checkpoints go to."""

import shlex
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from policies.catalog import find_checkpoint
from policies.checkpoint import Checkpoint, Header, Kind
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.writing import explaining_write_errors
from tracks.files import TrackDocument, to_document
from tracks.track import Track

LOCK_NAME = ".lock"
_SOURCE = Path(__file__).parents[1]


def check_writable(folder: Path) -> None:
    """Make the folder, and refuse it now if a result could not be written there later."""
    with explaining_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system frees the lock if the process is killed."""
    check_writable(folder)
    with explaining_write_errors(folder):
        try:
            lock = FileLock(folder / LOCK_NAME).acquire(timeout=0)
        except Timeout as error:
            raise InputError(
                f"Another run is using {folder}. Wait for it to end, or give another --out."
            ) from error
    with lock:
        yield


def starting_checkpoint(name: str) -> Checkpoint:
    """Find the checkpoint that the user chose to start from, and say if it was cut short."""
    start = find_checkpoint(name)
    if not start.header.complete:
        warnings.warn(f"{name} was cut short: `{start.header.command}` did not end.", stacklevel=2)
    return start


def _commit() -> str:
    if not ((_SOURCE / ".git").exists() and shutil.which("git")):
        return "unknown"
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(describe, cwd=_SOURCE, capture_output=True, text=True).stdout.strip()


@dataclass(frozen=True)
class Run:
    """The options after `seed` are for `stage` itself, not for the stages that lead to it."""

    stage: str
    out: Path
    seed: int = 0
    track: Track | None = None
    init: str | None = None
    iterations: int | None = None
    learning_rate: float | None = None
    grid: float | None = None
    method: str | None = None
    sim: str | None = None
    risk: float | None = None
    sampling: str | None = None
    minutes: float | None = None
    resume: bool = False
    commit: str = field(default_factory=_commit)
    began: float = field(default_factory=time.monotonic)

    @property
    def checkpoint(self) -> Path:
        return self.out / f"{self.stage}.npz"

    @property
    def command(self) -> str:
        """What repeats this stage. Paths are cut to file names: checkpoints get passed around."""
        adapts = self.stage == "adapt"
        words = ["adapt", "RECORDS"] if adapts else ["train", self.stage]
        options = {
            "--track": self.track and self.track.name,
            "--policy" if adapts else "--init": self.init and Path(self.init).name,
            "--iterations": self.iterations,
            "--learning-rate": self.learning_rate and f"{self.learning_rate:g}",
            "--grid": self.grid and f"{self.grid:g}",
            "--method": self.method,
            "--sim": self.sim and "HOST",
            "--risk": self.risk and f"{100 * self.risk:g}%",
            "--sampling": self.sampling,
        }
        given = [word for flag, value in options.items() if value for word in (flag, str(value))]
        return shlex.join(["hjb-racer", *words, "--seed", str(self.seed), *given])

    @property
    def out_of_time(self) -> bool:
        return self.minutes is not None and time.monotonic() - self.began > 60 * self.minutes

    def rng(self) -> np.random.Generator:
        """The same for a stage whether it runs alone or on the way to another."""
        return np.random.default_rng([self.seed, *self.stage.encode()])

    def leading_to_this(self, stage: str) -> "Run":
        return Run(stage, self.out, self.seed, resume=True, commit=self.commit)

    def check_same_as(self, command: str) -> None:
        if command != self.command:
            raise InputError(f"{self.out} was begun as `{command}`. Resume it that way.")

    @contextmanager
    def claim_folder(self) -> Iterator[None]:
        """Lock the folder, and refuse to go on if that would overwrite a checkpoint."""
        with locked(self.out):
            if self.checkpoint.exists() and not self.resume:
                resumes = self.stage not in ("adapt", "pd", "bang-bang")
                resume = ", or --resume to go on" if resumes else ""
                raise InputError(f"{self.checkpoint} exists. Give another --out{resume}.")
            yield

    def save(
        self,
        kind: Kind,
        observes: str,
        arrays: dict[str, Array],
        figures: dict[str, Any],
        *,
        complete: bool,
    ) -> None:
        """Write this stage's checkpoint, in place of the one that it wrote before."""
        checkpoint = self.described(kind, observes, arrays, figures, complete=complete)
        checkpoint.save(self.checkpoint, replace=True)

    def described(
        self,
        kind: Kind,
        observes: str,
        arrays: dict[str, Array],
        figures: dict[str, Any],
        *,
        complete: bool,
    ) -> Checkpoint:
        """Return the arrays as a checkpoint whose header says how this run made them."""
        header = Header(
            kind=kind,
            observes=observes,
            stage=self.stage,
            command=self.command,
            seed=self.seed,
            commit=self.commit,
            track=msgspec.convert(to_document(self.track), TrackDocument) if self.track else None,
            figures=figures,
            complete=complete,
        )
        return Checkpoint(header, arrays)
