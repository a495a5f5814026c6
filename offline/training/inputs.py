"""The files that a run reads. Its folder keeps a copy of each, so that it can be repeated."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from policies.checkpoint import Input
from tracks.base.text import printable
from tracks.base.writing import write_file


def describe_input(path: Path) -> Input:
    """Return what a checkpoint's header says of this file."""
    return Input(printable(path.name), hashlib.sha256(path.read_bytes()).hexdigest())


def keep_input(path: Path, folder: Path) -> Input:
    """Copy the file into a run's folder, and return what the header says of it."""
    source = describe_input(path)
    write_file(_copy_path(source, folder), path.read_bytes(), replace=True)
    return source


def find_input(source: Input, folder: Path, others: Iterable[Path] = ()) -> Path | None:
    """Return a file with the very bytes of an input: one of the `others`, or the folder's copy."""
    candidates = (path for path in (*others, _copy_path(source, folder)) if path.is_file())
    return next((path for path in candidates if describe_input(path).sha256 == source.sha256), None)


def _copy_path(source: Input, folder: Path) -> Path:
    return folder / "inputs" / f"{source.sha256[:12]}{Path(source.name).suffix[:8]}"
