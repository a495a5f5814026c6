"""A batch of drones of one kind, each on its own course."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import ArrayLike

from offline.sim.block import (
    BLOCK,
    COMMAND_LINES,
    LANES,
    LINES_PER_TICK,
    empty_blocks,
    prefetch_block,
    read,
    read_four,
    write_four,
)
from offline.sim.contacts import may_touch, resolve_contact
from offline.sim.firmware import (
    STOCK_GAINS,
    deliver,
    needs_outer_loops,
    run_outer_loops,
    switch_mode,
)
from offline.sim.physics import (
    Airframe,
    airframe_of,
    lag_rotors,
    translate,
    turn,
    update_air_density,
)
from offline.sim.rate_loop import has_pid_memory, run_rate_loop
from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_TICKS
from policies.state import STATE, on_pads
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import put
from tracks.courses import Courses

_SCALES = ("thrust_scale", "torque_scale", "drag_scale")
_SETTINGS = (*STOCK_GAINS, "ki", "kd", "delay", *_SCALES, "wind")
"""A drone keeps these fields when it is placed anew."""


class Simulator:
    """A simulator flies one drone on each of the courses.

    The drones start at rest on their pads, with the rotors still and the stock rate gains. `get`
    and `set` reach any field of `offline.sim.block`, with one row for each drone.
    """

    def __init__(self, courses: Courses, drone: Drone = ADRL_DRONE) -> None:
        self.courses = courses
        self.drone = drone.parameters()
        self._drone_array = np.array([self.drone])  # numba is slow to take a bare record.
        self.known_wind = drone.wind
        self.everyone = np.arange(len(courses.rows))
        self.blocks = empty_blocks(len(self.everyone))
        self._rows = _as_rows(self.blocks)
        for gain, value in STOCK_GAINS.items():
            self.set(gain, value)
        for scale in _SCALES:
            self.set(scale, 1)
        self.set("wind", drone.wind)
        self.place(self.everyone, on_pads(courses.rows), landed=True)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rows"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copied array is neither aligned nor tied to its views.
        self.__dict__.update(state)
        self.blocks = empty_blocks(len(self.everyone))
        self.blocks[:] = state["blocks"]
        self._rows = _as_rows(self.blocks)

    def get(self, field: str, drones: Array | None = None) -> Array:
        """Return a copy of a field, with a row for each of these drones, or for every drone."""
        block, lane = np.divmod(self.everyone if drones is None else drones, LANES)
        values: Array = self.blocks[field][block, ..., lane]
        return values

    def set(self, field: str, values: ArrayLike, drones: Array | None = None) -> None:
        """Set a field of these drones, or of every drone. The values are broadcast."""
        block, lane = np.divmod(self.everyone if drones is None else drones, LANES)
        self.blocks[field][block, ..., lane] = values

    def place(self, drones: Array, states: Array, landed: ArrayLike = False) -> None:
        """Start these drones afresh from `STATE`s, with the rotors still and no command."""
        _clear(self._rows, drones, _KEPT)
        for field in ("pos", "vel", "quat", "rates"):
            self.set(field, states[field], drones)
        self.set("anchor", states["pos"], drones)
        self.set("landed", landed, drones)

    def copy_from(self, other: "Simulator", first: int, drones: Array) -> None:
        """Make these drones, and their courses, the same as `other`'s from number `first` on."""
        _copy(self._rows, drones, other._rows, first)
        self.courses.rows.put(drones, other.courses.rows[first:])

    def send(self, commands: Array, first: int = 0) -> None:
        """Send (n, 4) body rates and throttle to the drones from number `first` on.

        Each command acts after its drone's `delay`, or at the next `send` if that comes first.
        After 60 ms without one, a drone holds its position.
        """
        _send(self.blocks, commands, first)

    def send_goal(self, drone: int, mode: int, goal: ArrayLike) -> None:
        """Give a drone's outer loops a mode of `offline.sim.firmware`, and its four numbers.

        A goal comes from inside the simulator, so it has no delay, but it times out like any
        command.
        """
        _send_goal(self.blocks, drone, mode, np.asarray(goal, np.float32))

    def field_of(self, drone: int, field: str) -> Array:
        """Return one drone's field, as a view."""
        view: Array = self.blocks[field][drone // LANES, ..., drone % LANES]
        return view

    def advance(self, ticks: int) -> None:
        """Run the firmware, the physics and the contacts for so many ticks of 3 ms."""
        _advance(self.blocks, *self.courses, self._drone_array, ticks)

    def states(self) -> Array:
        """Return a new `STATE` for each drone."""
        return _gather(self.blocks, len(self.everyone))

    def take_contacts(self) -> Array:
        """Return whether each drone has hit anything since the last call."""
        return _take_contacts(self.blocks)[: len(self.everyone)]


def _as_rows(blocks: Array) -> Array:
    return blocks.view(np.float32).reshape(len(blocks), -1, LANES)


def _setting_rows() -> Array:
    marks = np.zeros(1, BLOCK)
    for setting in _SETTINGS:
        marks[setting] = 1
    return marks.view(np.float32)[::LANES] > 0


_KEPT = _setting_rows()


@kernel
def _clear(rows: Array, drones: Array, kept: Array) -> None:
    for drone in drones:
        for row in range(len(kept)):
            if not kept[row]:
                rows[drone // LANES, row, drone % LANES] = 0


@kernel
def _copy(rows: Array, drones: Array, source: Array, first: int) -> None:
    for other, drone in enumerate(drones, first):
        rows[drone // LANES, :, drone % LANES] = source[other // LANES, :, other % LANES]


@kernel
def _take_contacts(blocks: Array) -> Array:
    touched = np.empty((len(blocks), LANES), np.bool_)
    for index, block in enumerate(blocks):
        for i in range(LANES):
            touched[index, i] = block.contacts[i] > 0
            block.contacts[i] = 0
    return touched.ravel()


@kernel
def _send(blocks: Array, commands: Array, first: int) -> None:
    for index in range(first // LANES, (first + len(commands) - 1) // LANES + 1):
        block = blocks[index]
        offset = index * LANES - first
        prefetch_block(blocks, index + 2, 0, COMMAND_LINES)
        for i in range(max(-offset, 0), min(len(commands) - offset, LANES)):
            write_four(block.command, i, read_four(block.sent, i))
            roll, pitch, yaw, throttle = commands[offset + i]
            write_four(block.sent, i, (roll, pitch, yaw, throttle))
            block.age[i] = 0
            block.holding[i] = 0


@kernel
def _send_goal(blocks: Array, drone: int, mode: int, goal: Array) -> None:
    block = blocks[drone // LANES]
    i = drone % LANES
    switch_mode(block, i, mode)
    for axis in range(4):
        block.goal[axis, i] = goal[axis]
    block.age[i] = block.delay[i] + 1
    block.holding[i] = 0


@inlined
def _tick(block: Record, lanes: int, airframe: Airframe, has_memory: bool) -> int:
    """Advance a block by one tick, and return a bit for each lane that may have touched something.

    Each loop is a few vector registers long, and short loops overlap better than one long one.
    """
    for i in range(lanes):
        update_air_density(block, i, airframe)
    for i in range(lanes):
        translate(block, i, airframe)
    for i in range(lanes):
        turn(block, i, airframe)
    for i in range(lanes):
        lag_rotors(block, i, airframe)
        deliver(block, i)
    if has_memory:
        for i in range(lanes):
            run_rate_loop(block, i, True)
    else:
        for i in range(lanes):
            run_rate_loop(block, i, False)
    near = np.uint32(0)
    for i in range(lanes):
        near = np.uint32(near | np.uint32(may_touch(block, i)) << np.uint32(i))
    return int(near)


@kernel
def _advance(
    blocks: Array, gates: Array, courses: Array, scenery: Array, drone_array: Array, ticks: int
) -> None:
    _run_ticks(blocks, gates, courses, scenery, drone_array[0], ticks)


@kernel
def fly_step(
    blocks: Array, gates: Array, courses: Array, scenery: Array, drone: Record, commands: Array
) -> tuple[Array, Array]:
    """Send the commands and fly one control step, from a kernel. Return the states and contacts."""
    _send(blocks, commands, 0)
    _run_ticks(blocks, gates, courses, scenery, drone, STEP_TICKS)
    return _gather(blocks, len(courses)), _take_contacts(blocks)


@inlined
def _run_ticks(
    blocks: Array, gates: Array, courses: Array, scenery: Array, drone: Record, ticks: int
) -> None:
    airframe = airframe_of(drone)
    for index, block in enumerate(blocks):
        first = index * LANES
        lanes = min(LANES, len(courses) - first)
        has_outer_loops = needs_outer_loops(block, lanes, ticks)
        has_memory = has_pid_memory(block, lanes)
        for tick in range(ticks):
            prefetch_block(blocks, index + 1, tick * LINES_PER_TICK, LINES_PER_TICK)
            for i in range(lanes if has_outer_loops else 0):
                run_outer_loops(block, i)
            near = _tick(block, lanes, airframe, has_memory)
            while near:
                i = trailing_zeros(near)
                resolve_contact(block, i, gates, scenery, courses[first + i], drone.radius)
                near &= near - 1


@kernel
def _gather(blocks: Array, count: int) -> Array:
    """Return a new `STATE` for each of so many drones."""
    states = np.empty(count, STATE)
    for index, block in enumerate(blocks):
        for i, state in enumerate(states[index * LANES : (index + 1) * LANES]):
            put(state.pos, read(block.pos, i))
            put(state.vel, read(block.vel, i))
            put(state.rates, read(block.rates, i))
            state.quat[0], state.quat[1], state.quat[2], state.quat[3] = read_four(block.quat, i)
    return states
