"""Machine code on disk, which saves time and is never needed.

numba's own cache notices edits to a function's own file only, so it would keep a stale callee or
constant from another file. It also raises on a cut file, a full disk or a read-only folder.
"""

import hashlib
import inspect
import pickle
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from tracks.base.errors import RacerError
from tracks.base.source_digest import source_digest
from tracks.base.writing import write_file

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _cache_folder() -> Path | None:
    """Return the user's own cache folder. A user without a home has none."""
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR).absolute()
    try:
        folder = platformdirs.user_cache_path("hjb-racer")
    except RuntimeError:
        return None
    # A "~" that was not expanded would load code from whichever folder the command is run in.
    return folder if folder.is_absolute() else None


CACHE_FOLDER = _cache_folder()


class KernelCache:
    """numba's dispatcher asks this for a kernel's code. Each signature has a checksummed file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        # The sources are read now, as they were imported, since they may be edited later.
        digest = source_digest(Path(inspect.getfile(function)))
        self.cache_path = CACHE_FOLDER / digest if CACHE_FOLDER else None

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled kernel, or None if its file is missing or damaged."""
        if self.cache_path is None:
            return None
        context.refresh()
        try:
            content = (self.cache_path / self._file_name(signature, context)).read_bytes()
        except OSError:
            return None
        code = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != hashlib.sha256(code).digest():
            return None
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the compiled kernel if the disk allows it."""
        if compiled.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        if self.cache_path is None:
            _note_uncached()
            return
        path = self.cache_path / self._file_name(signature, compiled.target_context)
        code = dumps(compiled._reduce())
        try:
            write_file(path, hashlib.sha256(code).digest() + code, replace=True)
        except RacerError:
            _note_uncached()

    def _file_name(self, signature: Any, context: Any) -> str:
        processor = context.codegen().magic_tuple()
        key = repr(
            (list(map(str, signature)), processor, sys.version, numba.__version__, np.__version__)
        )
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"


@cache
def _note_uncached() -> None:
    warnings.warn(
        f"Compiled code cannot be kept in {CACHE_FOLDER or 'a home folder'}, so every run "
        "compiles anew. Set NUMBA_CACHE_DIR to a writable folder of your own that has room.",
        stacklevel=1,
    )
