"""Which passes a drone can make now, on a course that may use a frame more than once.

`gates` is an array of `GATE`s, `next_gate` the index in it of the drone's next pass, and `index`
that of any pass of the same course. docs/racing.md gives the rule.
"""

from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined


@inlined
def skips_ahead(gates: Array, course: Record, next_gate: int, index: int) -> bool:
    """Return whether making this pass now would count, and so forfeit those before it.

    A later lap's pass does not count, and nor does another pass of the frame just flown through.
    """
    if index <= next_gate or gates[index].lap != gates[next_gate].lap:
        return False
    return bool(next_gate == course.first or gates[index].frame != gates[next_gate - 1].frame)


@inlined
def stands_for_frame(gates: Array, frames: range, next_gate: int, index: int) -> bool:
    """Return whether this pass is the one among `frames` that stands for its frame.

    That is the frame's earliest open pass, or its last if none is open.
    """
    rivals = range(next_gate, index) if index >= next_gate else range(index + 1, frames.stop)
    for other in rivals:  # noqa: SIM110 (numba compiles no generator expressions)
        if gates[other].frame == gates[index].frame:
            return False
    return True
