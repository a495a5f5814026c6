"""Tracks packed into arrays, so that each drone of a batch can fly a different one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, norm
from tracks.shapes import outer_half_size
from tracks.track import Gate, Track

WINDOWS = (1, 8, 64)
"""A search for nearby frames looks at this many gates before and after one, or at them all."""
GATE = np.dtype(
    [
        ("centre", "f4", 3),
        # These are the gate's X, Y and Z axes in the world.
        ("across", "f4", 3),
        ("normal", "f4", 3),
        ("down", "f4", 3),
        # The normal would be this horizontal unit vector if the gate stood upright.
        ("heading", "f4", 3),
        # This is half the opening's size along X, Y and Z.
        ("half_size", "f4", 3),
        # A ball of this radius about the centre holds the whole frame.
        ("bounding_radius", "f4"),
        # For each window, the nearest ball of a gate outside it is this far from the centre.
        ("gap_beyond_window", "f4", len(WINDOWS)),
    ]
)
"""This record is how kernels and controllers get a gate. Lengths are in metres."""
COURSE = np.dtype(
    [
        # The course's gates are gates[first : first + count].
        ("first", "i4"),
        ("count", "i4"),
        # Each plane's z is infinite where there is none.
        ("floor", "f4"),
        ("ceiling", "f4"),
        # The drone starts at this position, with this yaw in radians.
        ("pad", "f4", 3),
        ("yaw", "f4"),
    ]
)
"""This record holds the rest of a track, for one drone."""


class Courses(NamedTuple):
    """A batch's courses are one array of all the `GATE`s, and a `COURSE` row for each drone."""

    gates: Array
    rows: Array

    def copy(self) -> "Courses":
        """Return courses that share no memory with these."""
        return Courses(self.gates.copy(), self.rows.copy())

    def take(self, indices: Array) -> "Courses":
        """Return a batch in which drone i flies course `indices[i]`."""
        return Courses(self.gates, self.rows[indices])


def pack(tracks: Sequence[Track]) -> Courses:
    """Return one course for each track. A track that is given again shares its gates."""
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
            for other_index, other in enumerate(own):
                gap = norm(as_vec(other.centre) - as_vec(gate.centre)) - other.bounding_radius
                for level, window in enumerate(WINDOWS):
                    if abs(other_index - index) > window:
                        gate.gap_beyond_window[level] = min(gate.gap_beyond_window[level], gap)


def pack_gates(gates: Sequence[Gate]) -> Array:
    """Return the gates as `GATE`s. Only `pack` fills in `gap_beyond_window`."""
    quats = np.reshape([gate.orientation_wxyz for gate in gates], (-1, 4))
    quats = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    w = quats[:, :1]
    axis = quats[:, 1:]
    across, normal, down = (e + 2 * np.cross(axis, np.cross(axis, e) + w * e) for e in np.eye(3))
    # A flat gate's normal points nowhere on the compass, but its width axis does.
    is_flat = np.abs(normal[:, 2:]) > 0.999
    heading = np.where(is_flat, np.cross([0, 0, 1], across), normal * [1, 1, 0])

    packed = np.zeros(len(gates), GATE)
    packed["centre"] = np.reshape([gate.position for gate in gates], (-1, 3))
    packed["across"] = across
    packed["normal"] = normal
    packed["down"] = down
    packed["heading"] = heading / np.linalg.norm(heading, axis=1, keepdims=True)
    packed["half_size"] = np.reshape([(g.width, g.depth, g.height) for g in gates], (-1, 3)) / 2
    packed["bounding_radius"] = np.linalg.norm(outer_half_size(packed), axis=1)
    return packed
