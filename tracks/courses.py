"""Tracks packed into arrays, so that each drone of a batch can fly a different one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, norm
from tracks.track import OUTER_RATIO, Gate, Track

WINDOWS = (1, 8, 64)
GATE = np.dtype(
    [
        ("centre", "f4", 3),
        ("across", "f4", 3),  # the gate's X, Y and Z axes in the world
        ("normal", "f4", 3),
        ("down", "f4", 3),
        ("heading", "f4", 3),  # horizontal unit vector: the normal, were the gate stood upright
        ("half_size", "f4", 3),  # of the opening, along X, Y and Z
        ("bounding_radius", "f4"),  # radius of a ball that holds the whole frame
        (
            "gap_beyond_window",
            "f4",
            len(WINDOWS),
        ),  # to the nearest ball more than so many gates away
    ]
)
COURSE = np.dtype(
    [
        ("first", "i4"),  # the course's gates are gates[first : first + count]
        ("count", "i4"),
        ("floor", "f4"),  # infinite where there is none
        ("ceiling", "f4"),
        ("pad", "f4", 3),
        ("yaw", "f4"),  # on the pad, in radians
    ]
)


class Courses(NamedTuple):
    """All the gates (`GATE`), and one row (`COURSE`) for each drone."""

    gates: Array
    rows: Array

    def copy(self) -> "Courses":
        """Return courses that share no memory with these."""
        return Courses(self.gates.copy(), self.rows.copy())

    def take(self, indices: Array) -> "Courses":
        """A batch in which drone i flies course `indices[i]`."""
        return Courses(self.gates, self.rows[indices])


def pack(tracks: Sequence[Track]) -> Courses:
    """One course for each track. A track that is given again shares its gates."""
    numbers: dict[int, int] = {}
    indices = [numbers.setdefault(id(track), len(numbers)) for track in tracks]
    tracks = list({id(track): track for track in tracks}.values())
    rows = np.zeros(len(tracks), COURSE)
    rows["count"] = [len(track.gates) for track in tracks]
    rows["first"] = np.cumsum(rows["count"]) - rows["count"]
    rows["floor"] = [math.inf if t.floor_z is None else t.floor_z for t in tracks]
    rows["ceiling"] = [-math.inf if t.ceiling_z is None else t.ceiling_z for t in tracks]
    rows["pad"] = [track.start.position for track in tracks]
    rows["yaw"] = [math.radians(track.start.yaw_deg) for track in tracks]
    gates = pack_gates([gate for track in tracks for gate in track.gates])
    _measure_gaps(gates, rows)
    return Courses(gates, rows[indices])


@kernel
def _measure_gaps(gates: Array, courses: Array) -> None:
    for course in courses:
        own = gates[course.first : course.first + course.count]
        for index, gate in enumerate(own):
            gate.gap_beyond_window[:] = np.inf
            for other, there in enumerate(own):
                gap = norm(as_vec(there.centre) - as_vec(gate.centre)) - there.bounding_radius
                for level, window in enumerate(WINDOWS):
                    if abs(other - index) > window:
                        gate.gap_beyond_window[level] = min(gate.gap_beyond_window[level], gap)


def pack_gates(gates: Sequence[Gate]) -> Array:
    quats = np.reshape([gate.orientation_wxyz for gate in gates], (-1, 4))
    quats = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    w, axis = quats[:, :1], quats[:, 1:]
    across, normal, down = (e + 2 * np.cross(axis, np.cross(axis, e) + w * e) for e in np.eye(3))
    # A flat gate's normal points nowhere on the compass, but its width axis does.
    is_flat = np.abs(normal[:, 2:]) > 0.999
    heading = np.where(is_flat, np.cross([0, 0, 1], across), normal * [1, 1, 0])

    packed = np.zeros(len(gates), GATE)
    packed["centre"] = np.reshape([gate.position for gate in gates], (-1, 3))
    packed["across"], packed["normal"], packed["down"] = across, normal, down
    packed["heading"] = heading / np.linalg.norm(heading, axis=1, keepdims=True)
    packed["half_size"] = np.reshape([(g.width, g.depth, g.height) for g in gates], (-1, 3)) / 2
    packed["bounding_radius"] = np.linalg.norm(
        packed["half_size"] * [OUTER_RATIO, 1, OUTER_RATIO], axis=1
    )
    return packed
