"""How the simulator stores its drones.

A block holds `LANES` drones with each field contiguous, which lets the compiler run the physics
on a whole vector register of drones at once. A drone is a block and a lane `i` in it.
"""

import numpy as np

from policies.firmware import STEP_TICKS
from tracks.base.arrays import Array
from tracks.base.jit import inlined, prefetch
from tracks.base.vectors import Quat, Vec

LANES = 32

_USED_EVERY_STEP = {
    # These are the latest command sent, its age and its delay in ticks, and the command in force.
    # `holding` is 1 from a time-out until the next command.
    "sent": 4, "age": 1, "holding": 1, "command": 4, "delay": 1,
    # This is the rigid body. `acc` (world) and `ang_acc` (body) are the last tick's accelerations.
    "pos": 3, "vel": 3, "quat": 4, "rates": 3, "acc": 3, "ang_acc": 3,
    # The mixer's output goes through the rotors' lag, whose value of a tick ago is what acts.
    "mixed": 4, "lagged": 4, "acting": 4,
    # The air's density and the rotors' force in it are each relative to that at the origin.
    "density": 1, "strength": 1,
    # These are the firmware's. `fresh` is 1 while its rate loop has no past error to differentiate.
    "kp": 3, "ki": 3, "kd": 3, "fresh": 1, "mode": 1, "took_off": 1,
    # The factors on the drone's parameters, and the wind, differ from race to race.
    "thrust_scale": 1, "torque_scale": 1, "drag_scale": 1, "wind": 3,
    # Nothing is touched within `clearance` metres of `anchor` and between the heights
    # `top` and `bottom`.
    "last_pos": 3, "anchor": 3, "clearance": 1, "top": 1, "bottom": 1, "landed": 1,
}  # fmt: skip
_FIELDS = _USED_EVERY_STEP | {
    "contacts": 1, "contact_normal": 3, "contact_point": 3,
    # These belong to the rate loop's memory and to the firmware's outer loops.
    "integral": 3, "error": 3, "goal": 4, "velocity_integral": 3,
    "level_kp": 3, "velocity_kp": 3, "velocity_ki": 3, "position_kp": 3,
}  # fmt: skip
ROTOR_FIELDS = ("mixed", "lagged", "acting")
BLOCK = np.dtype(
    [(name, "f4", (size, LANES) if size > 1 else (LANES,)) for name, size in _FIELDS.items()]
)

_BLOCK_BYTES = BLOCK.itemsize
_LINE_BYTES = 64
_CACHED_BLOCKS = 16
_LINES_PER_FIELD = 4 * LANES // _LINE_BYTES
COMMAND_LINES = 10 * _LINES_PER_FIELD
"""A new command changes this many cache lines at a block's start."""
LINES_PER_TICK = -(-sum(_USED_EVERY_STEP.values()) * _LINES_PER_FIELD // STEP_TICKS)
"""This is one tick's share of the cache lines that a control step uses."""


def empty_blocks(drones: int) -> Array:
    """Return zeroed blocks that start on a cache line, so that no vector load straddles two."""
    size = -(-drones // LANES) * BLOCK.itemsize
    memory = np.zeros(size + _LINE_BYTES, np.uint8)
    return memory[-memory.ctypes.data % _LINE_BYTES :][:size].view(BLOCK)


@inlined
def prefetch_block(blocks: Array, index: int, first_line: int, lines: int) -> None:
    """Have part of a block fetched from memory while another is worked on.

    A large batch fits in no cache, and the processor cannot foresee the order in which fields are
    read.
    """
    if len(blocks) > max(index, _CACHED_BLOCKS):
        for line in range(first_line, first_line + lines):
            prefetch(blocks, index * _BLOCK_BYTES + line * _LINE_BYTES)


@inlined
def read(field: Array, i: int) -> Vec:
    """Return lane i of a field as a vector."""
    return Vec(field[0, i], field[1, i], field[2, i])


@inlined
def write(field: Array, i: int, v: Vec) -> None:
    """Store a vector in lane i of a field."""
    field[0, i], field[1, i], field[2, i] = v


@inlined
def read_quat(field: Array, i: int) -> Quat:
    """Return lane i of a field as a quaternion."""
    return Quat(field[0, i], field[1, i], field[2, i], field[3, i])


@inlined
def read_four(field: Array, i: int) -> tuple[float, float, float, float]:
    """Return lane i of a field that has four parts, such as one for each rotor."""
    return field[0, i], field[1, i], field[2, i], field[3, i]


@inlined
def write_four(field: Array, i: int, values: tuple[float, float, float, float]) -> None:
    """Store four numbers in lane i of a field."""
    field[0, i], field[1, i], field[2, i], field[3, i] = values
