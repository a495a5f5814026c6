"""The folder that a run writes to: its lock, and the files of each stage."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tracks.base.errors import InputError
from tracks.base.writing import check_writable, explaining_write_errors

LOCK_NAME = ".lock"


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


@dataclass(frozen=True)
class StageFiles:
    """Where one stage's files lie in a run's folder."""

    folder: Path
    stage: str

    @property
    def checkpoint(self) -> Path:
        """The file of the policy."""
        return self.folder / f"{self.stage}.npz"

    @property
    def resume_state(self) -> Path:
        """The file of the trainer's state, from which `--resume` goes on."""
        return self.folder / f"{self.stage}.resume"

    @property
    def picture(self) -> Path:
        """The picture of one race by the policy."""
        return self.folder / f"{self.stage}.png"

    @property
    def curves(self) -> Path:
        """The folder of TensorBoard's event files."""
        return self.folder / "curves" / self.stage

    @contextmanager
    def claim(self, *, resume: bool = False, can_resume: bool = False) -> Iterator[None]:
        """Lock the folder. Unless the run is to `resume`, refuse to overwrite a checkpoint."""
        with locked(self.folder):
            if self.checkpoint.exists() and not resume:
                advice = ", or --resume to go on" if can_resume else ""
                raise InputError(f"{self.checkpoint} exists. Give another --out{advice}.")
            yield
