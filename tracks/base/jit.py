"""How every hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from tracks.base.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

f32 = cast(Callable[[float], float], np.float32)
"""Kernels work in float32, as AirSim does. A bare literal would widen them to float64."""

# Part of fastmath is left off, since a missing floor is an infinity and NaN must stay visible.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "error_model": "numpy",
}


def kernel(function: Function) -> Function:
    """Compile a module's loop that Python calls, and keep it on disk for the next run."""
    # Without `_nrt`, a kernel that an inlined function calls could not allocate.
    dispatcher: Any = numba.njit(nogil=True, _nrt=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Let kernels call a small function at no cost. From Python it runs as plain Python."""
    # These allocate nothing, so they can do without counting references to arrays.
    return cast(Function, register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function))


@intrinsic
def prefetch(_, array, offset):  # type: ignore[no-untyped-def]
    """Start to fetch the cache line `offset` bytes into an array, in a kernel. It cannot fault."""

    def emit(context, builder, signature, args):  # type: ignore[no-untyped-def]
        data = context.make_array(array)(context, builder, args[0]).data
        address = cgutils.pointer_add(builder, data, args[1], cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # The three constants say that the line is to be read, goes into L2, and holds data.
        builder.call(hint, [address, word(0), word(2), word(1)])

    return numba.void(array, offset), emit


SQUARE = 8


@intrinsic
def transpose_square(_, source, source_rows, source_column, target, target_row, target_column):  # type: ignore[no-untyped-def]
    """Copy `SQUARE` × `SQUARE` float32 numbers between 2-D arrays, transposed, in a kernel.

    Each row that `source_rows` lists becomes a column of the target. No bound is checked. It is
    done in vector registers, which is four times as quick as any loop that numba compiles.
    """
    row_type = ir.VectorType(ir.FloatType(), SQUARE)
    half = SQUARE // 2
    zips = [
        ir.Constant(
            ir.VectorType(ir.IntType(32), SQUARE),
            [start + part + side for part in range(half) for side in (0, SQUARE)],
        )
        for start in (0, half)
    ]

    def emit(context, builder, signature, args):  # type: ignore[no-untyped-def]
        def pointer(argument: int, *indices: Any) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, args[argument])
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        counts = [context.get_constant(numba.intp, count) for count in range(SQUARE)]
        numbers = [builder.load(pointer(1, count)) for count in counts]
        rows = [builder.load(pointer(0, n, args[2]), typ=row_type, align=4) for n in numbers]
        for _ in range(SQUARE.bit_length() - 1):  # So many perfect shuffles make a transpose.
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in zips]
        for count, row in zip(counts, rows, strict=True):
            place = pointer(3, builder.add(args[4], count), args[5])
            builder.store(row, builder.bitcast(place, row_type.as_pointer()), align=4)

    index = numba.intp
    return numba.void(source, source_rows, index, target, index, index), emit
