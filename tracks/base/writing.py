"""The one way in which files are written: whole or not at all, and never over another's work."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from tracks.base.errors import InputError, RacerError

_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


@contextmanager
def explaining_write_errors(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into one line that names the cause and the fix."""
    try:
        yield
    except OSError as error:
        cause = f"Cannot write {path}: {error.strerror or error}."
        if error.errno in _DISK_TROUBLE:
            raise RacerError(f"{cause} Make room on the disk, and try again.") from error
        raise InputError(f"{cause} Give another path.") from error


def check_writable(folder: Path) -> None:
    """Make the folder, and refuse it now if a result could not be written there later."""
    with explaining_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def writing(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a scratch path of the same name, whose file becomes `path` if the block succeeds.

    Missing folders are made. A file that is already at `path` is an error, unless `replace` is set.
    """
    with explaining_write_errors(path):
        if path.exists() and not replace:
            raise FileExistsError(errno.EEXIST, "it exists")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as folder:
            scratch = Path(folder, path.name)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if not replace:
                path.touch(exist_ok=False)  # Of two writers, only one gets the name.
            scratch.replace(path)


def write_file(path: Path, content: str | bytes, *, replace: bool = False) -> None:
    """Write bytes, or text as UTF-8, as `writing` does."""
    with writing(path, replace=replace) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def numbered(path: Path) -> Iterator[Path]:
    """Yield `path`, and then the same name with -2, -3 and so on before its suffix."""
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def claim_unused(candidates: Iterable[Path]) -> Path:
    """Create the first of these files that does not exist, empty, and return its path."""
    for path in candidates:
        with explaining_write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                return path
    raise InputError("Every name for the file is taken. Give another path.")
