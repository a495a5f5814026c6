"""How every hot loop is compiled, and where the machine code is cached.

numba notices edits to a function's own file only, so a cached caller would keep a stale callee
or constant from another file. The cache folder is therefore named after all kernel sources.
"""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import platformdirs
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Its fields are attributes."""

Function = TypeVar("Function", bound=Callable[..., Any])

f32 = cast(Callable[[float], float], np.float32)
"""Kernels work in float32, as AirSim does. A bare literal would widen them to float64."""

PACKAGES = ("tracks", "policies", "racer", "offline")
# Not the whole of fastmath: a missing floor is an infinity, and NaN must stay visible.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "error_model": "numpy",
}


def source_hash(root: Path) -> str:
    """Digest of each file under `root` that holds kernels, and of the files those import from."""
    sources = {
        ".".join(path.relative_to(root).with_suffix("").parts): path.read_bytes()
        for package in PACKAGES
        for path in (root / package).rglob("*.py")
    }
    modules = set()
    for module, source in sources.items():
        if re.search(rb"^@(kernel|inlined)\b", source, re.MULTILINE):
            imports = re.findall(rb"^from ([\w.]+) import", source, re.MULTILINE)
            modules |= {module, *map(bytes.decode, imports)} & sources.keys()
    return hashlib.sha256(b"".join(sources[module] for module in sorted(modules))).hexdigest()[:16]


CACHE_FOLDER = Path(
    numba.config.CACHE_DIR or platformdirs.user_cache_dir("hjb-racer"),
    source_hash(Path(__file__).parents[1]),
)


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls, and keep it on disk for the next run."""
    config: Any = numba.config
    # numba reads the folder when it decorates, so the user's own numba code keeps its own.
    theirs, config.CACHE_DIR = config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = theirs


def inlined(function: Function) -> Function:
    """Let kernels call a small function at no cost. From Python it runs as plain Python."""
    # These allocate nothing, so they can do without counting references to arrays.
    return cast(Function, register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function))


@intrinsic
def prefetch(_, array, offset):  # type: ignore[no-untyped-def]
    """In a kernel: start to fetch the cache line `offset` bytes into an array. It cannot fault."""

    def emit(context, builder, signature, args):  # type: ignore[no-untyped-def]
        data = context.make_array(array)(context, builder, args[0]).data
        address, word = (
            cgutils.pointer_add(builder, data, args[1], cgutils.voidptr_t),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(2), word(1)])  # to read, into L2, data

    return numba.void(array, offset), emit
