"""The checkpoint that a stage starts from."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

from offline.training.inputs import describe_input, keep_input
from policies.catalog import checkpoint_path
from policies.checkpoint import Checkpoint, Input, load_checkpoint
from tracks.base.settings import flattened


class Start(NamedTuple):
    """A checkpoint to start from, and how a repeat of the run would come by it.

    Attributes:
        path: The file that holds it.
        source: That file as the header will name it. It is None for an earlier stage's checkpoint
            that the run's own config and seed make again.
        is_init: Whether it stands in place of the earlier stages.
    """

    checkpoint: Checkpoint | None = None
    path: Path = Path()
    source: Input | None = None
    is_init: bool = False

    @classmethod
    def named(cls, name: str) -> "Start":
        """Load a shipped checkpoint or one from a file, and warn if its run was cut short."""
        path = checkpoint_path(name)
        checkpoint = load_checkpoint(path)
        header = checkpoint.header
        if not header.complete:
            warnings.warn(f"{name} was cut short: `{header.command}` did not end.", stacklevel=2)
        return cls(checkpoint, path, describe_input(path), is_init=True)

    @classmethod
    def earlier(cls, path: Path, seed: int) -> "Start":
        """Load the checkpoint of the stage before one that runs with this seed."""
        checkpoint = load_checkpoint(path)
        header = checkpoint.header
        is_own = (header.stage, header.seed) == (path.stem, seed)
        is_repeatable = is_own and header.config and not header.start
        return cls(checkpoint, path, None if is_repeatable else describe_input(path))

    def inherited(self) -> dict[str, Any]:
        """Return the values of the earlier stages that a repeat runs too, by their dotted keys."""
        if self.checkpoint is None or self.source:
            return {}
        return flattened(self.checkpoint.header.config or {})

    def keep_copy(self, folder: Path) -> None:
        """Copy the checkpoint into the run's folder, if a repeat needs it."""
        if self.source:
            keep_input(self.path, folder)


NO_START = Start()
