"""Drones side by side, so that the compiler can encode a whole vector register of them at once.

Records are copied into a tile, where each of their numbers is a row with a lane for each drone.
A lane is read back as named tuples with the records' field names, so that the same small functions
serve records and lanes.
"""

from typing import NamedTuple

import numpy as np

from policies.controller import View
from policies.state import STATE
from tracks.base.arrays import Array, Record
from tracks.base.jit import SQUARE, inlined, kernel, transpose_square
from tracks.base.vectors import Quat, Vec
from tracks.courses import GATE
from tracks.distance import frame_surface
from tracks.surface import Surface, nearer

LANES = 32
_SLOTS = 4
"""A lane holds the gate that its drone has left, and then its next three."""
_COUNTING = np.arange(1024)


def _places(record: np.dtype[np.void], *names: str) -> tuple[int, ...]:
    """Return where these fields begin, among a record's four-byte numbers."""
    assert record.fields
    return tuple(record.fields[name][1] // 4 for name in names)


def tile_with(*fields: tuple[str, str, tuple[int, ...]]) -> np.dtype[np.void]:
    """Return the type of a tile that has these fields too, for what is made of its lanes."""
    own = [
        ("picked", "i8", (1 + _SLOTS, LANES)),  # These are each lane's drone, and then its gates.
        ("state", "f4", (STATE.itemsize // 4, LANES)),
        ("gates", "f4", (_SLOTS, GATE.itemsize // 4, LANES)),
        ("planes", "f4", (2, LANES)),
        ("gates_left", "i4", (LANES,)),
    ]
    return np.dtype([*own, *fields])


class StateLane(NamedTuple):
    """These are the fields of a `STATE`."""

    pos: Vec
    vel: Vec
    quat: Quat
    rates: Vec


class GateLane(NamedTuple):
    """These are the fields of a `GATE` that encoders read."""

    centre: Vec
    across: Vec
    normal: Vec
    down: Vec
    heading: Vec
    half_size: Vec
    bounding_radius: float
    frame: np.int32


class PlanesLane(NamedTuple):
    """These are the floor and the ceiling of a `COURSE`."""

    floor: float
    ceiling: float


_STATE_AT = _places(STATE, *StateLane._fields)
_GATE_AT = _places(GATE, *GateLane._fields)
[_GAP_AT] = _places(GATE, "gap_beyond_window")


@kernel
def as_numbers(records: Array) -> Array:
    """Return records as a 2-D float32 array, with a row for each."""
    return np.ascontiguousarray(records).view(np.float32).reshape(-1, records.itemsize // 4)


@inlined
def _to_lanes(records: Array, picked: Array, lanes: int, rows: Array) -> None:
    """Copy the picked rows of a 2-D array into lanes. A last square overlaps the one before."""
    for lane in range(0, lanes, SQUARE):
        for start in range(0, len(rows), SQUARE):
            number = min(start, len(rows) - SQUARE)
            transpose_square(records, picked[lane:], number, rows, number, lane)


@inlined
def from_lanes(rows: Array, lanes: int, records: Array) -> None:
    """Copy lanes to the rows of a 2-D array. Both its sizes must be multiples of `SQUARE`."""
    for lane in range(0, lanes, SQUARE):
        for number in range(0, len(rows), SQUARE):
            transpose_square(rows, _COUNTING[number:], lane, records, lane, number)


@inlined
def fill(tile: Record, view: View, drones: range, states: Array, gates: Array) -> None:
    """Copy these drones into the lanes, given the view's states and gates as 2-D float32 arrays.

    A course's first and last gate stand for those beyond them.
    """
    for lane, drone in enumerate(drones):
        course = view.courses[drone]
        index = view.next_gate[drone]
        last = course.first + course.count - 1
        tile.picked[0, lane] = drone
        for slot in range(_SLOTS):
            tile.picked[1 + slot, lane] = min(max(index + slot - 1, course.first), last)
        tile.planes[0, lane] = course.floor
        tile.planes[1, lane] = course.ceiling
        tile.gates_left[lane] = last - index
    _to_lanes(states, tile.picked[0], len(drones), tile.state)
    for slot in range(_SLOTS):
        _to_lanes(gates, tile.picked[1 + slot], len(drones), tile.gates[slot])


@inlined
def _vec(rows: Array, at: int, lane: int) -> Vec:
    return Vec(rows[at, lane], rows[at + 1, lane], rows[at + 2, lane])


@inlined
def state_in(tile: Record, lane: int) -> StateLane:
    """Return a lane's state."""
    rows = tile.state
    pos, vel, quat, rates = _STATE_AT
    x, y, z = _vec(rows, quat + 1, lane)
    attitude = Quat(rows[quat, lane], x, y, z)
    return StateLane(
        _vec(rows, pos, lane), _vec(rows, vel, lane), attitude, _vec(rows, rates, lane)
    )


@inlined
def gate_in(tile: Record, ahead: int, lane: int) -> GateLane:
    """Return the gate that is so many places after a lane's next, from −1 to 2."""
    rows = tile.gates[ahead + 1]
    centre, across, normal, down, heading, half_size, bounding_radius, frame = _GATE_AT
    return GateLane(
        _vec(rows, centre, lane),
        _vec(rows, across, lane),
        _vec(rows, normal, lane),
        _vec(rows, down, lane),
        _vec(rows, heading, lane),
        _vec(rows, half_size, lane),
        rows[bounding_radius, lane],
        np.float32(rows[frame, lane]).view(np.int32),
    )


@inlined
def planes_in(tile: Record, lane: int) -> PlanesLane:
    """Return a lane's floor and ceiling."""
    return PlanesLane(tile.planes[0, lane], tile.planes[1, lane])


@inlined
def nearest_of(left: Record, gate: Record, second: Record, point: Vec) -> Surface:
    """Return the nearest surface of three frames. It has no loop, so it vectorises."""
    nearest = nearer(frame_surface(left, point, False), frame_surface(gate, point, False))
    return nearer(nearest, frame_surface(second, point, False))


@inlined
def holds_all_within(tile: Record, lane: int, radius: float) -> bool:
    """Return whether only the next gate and its two neighbours are this near to its centre."""
    return bool(radius < tile.gates[1, _GAP_AT, lane])
