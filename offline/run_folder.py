"""A training run: what the user asked for, and the folder that its checkpoints go to."""

import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from policies.checkpoint import Checkpoint, Header, Kind
from tracks.errors import InputError
from tracks.files import TrackDocument, to_document
from tracks.jit import Array
from tracks.track import Track

_SOURCE = Path(__file__).parents[1]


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

    def claim_folder(self) -> None:
        if self.checkpoint.exists() and not self.resume:
            resume = "" if self.stage in ("adapt", "pd", "bang-bang") else ", or --resume to go on"
            raise InputError(f"{self.checkpoint} exists. Give another --out{resume}.")
        try:
            self.out.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.out).close()
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.out}: {error.strerror}. Give another --out."
            ) from error

    def save(
        self,
        kind: Kind,
        observes: str,
        arrays: dict[str, Array],
        **figures: Any,
    ) -> None:
        self.described(kind, observes, arrays, figures).save(self.checkpoint)

    def described(
        self, kind: Kind, observes: str, arrays: dict[str, Array], figures: dict[str, Any]
    ) -> Checkpoint:
        header = Header(
            kind=kind,
            observes=observes,
            stage=self.stage,
            command=self.command,
            seed=self.seed,
            commit=self.commit,
            track=msgspec.convert(to_document(self.track), TrackDocument) if self.track else None,
            figures=figures,
        )
        return Checkpoint(header, arrays)
