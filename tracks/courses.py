"""Tracks packed into arrays, so that each drone of a batch can fly a different one."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, norm
from tracks.repeats import lap_numbers
from tracks.scenery import joined, tree_of
from tracks.shapes import axes_of, outer_half_size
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
        # Another lap's pass of a frame that is in the window does not count. So a window holds
        # this lap's pass of each near frame, or else some other, but not always the first.
        ("gap_beyond_window", "f4", len(WINDOWS)),
        # This is the index, within the course, of the first pass that uses the same frame.
        ("frame", "i4"),
        # This is the referee's lap, from 0. No lap uses a frame twice.
        ("lap", "i4"),
    ]
)
"""This record is how kernels and controllers get one pass of a gate. Lengths are in metres."""
COURSE = np.dtype(
    [
        # The passes of all the course's laps are gates[first : first + count].
        ("first", "i4"),
        ("count", "i4"),
        # Each plane's z is infinite where there is none.
        ("floor", "f4"),
        ("ceiling", "f4"),
        # The drone starts at this position, with this yaw in radians.
        ("pad", "f4", 3),
        ("yaw", "f4"),
        # A racing line strays at most this far from the straight legs.
        ("corridor_m", "f4"),
        # The tree of its obstacles is scenery[first_node : first_node + node_count].
        ("first_node", "i4"),
        ("node_count", "i4"),
    ]
)
"""This record holds the rest of a track, for one drone."""


class Courses(NamedTuple):
    """A batch's courses are all the `GATE`s, a `COURSE` row for each drone, and all the `NODE`s."""

    gates: Array
    rows: Array
    scenery: Array

    def copy(self) -> "Courses":
        """Return courses whose gates and rows are their own. Nobody changes a tree."""
        return Courses(self.gates.copy(), self.rows.copy(), self.scenery)

    def take(self, indices: Array) -> "Courses":
        """Return a batch in which drone i flies course `indices[i]`."""
        return self._replace(rows=self.rows[indices])


def pack(tracks: Sequence[Track]) -> Courses:
    """Return one course for each track. A track that is given again shares its gates."""
    numbers: dict[int, int] = {}
    indices = [numbers.setdefault(id(track), len(numbers)) for track in tracks]
    tracks = list({id(track): track for track in tracks}.values())
    rows = np.zeros(len(tracks), COURSE)
    rows["count"] = [len(track.passes) for track in tracks]
    rows["first"] = np.cumsum(rows["count"]) - rows["count"]
    rows["floor"] = [math.inf if t.floor_z is None else t.floor_z for t in tracks]
    rows["ceiling"] = [-math.inf if t.ceiling_z is None else t.ceiling_z for t in tracks]
    rows["pad"] = [track.start.position for track in tracks]
    rows["yaw"] = [math.radians(track.start.yaw_deg) for track in tracks]
    rows["corridor_m"] = [track.corridor_m for track in tracks]
    gates = pack_gates([gate for track in tracks for gate in track.passes])
    gates["frame"] = [first for t in tracks for first in t.first_entries * t.laps]
    gates["lap"] = [lap for t in tracks for lap in lap_numbers(t.first_entries, t.laps)]
    _measure_gaps(gates, rows)
    scenery = _pack_scenery(tracks, rows)
    return Courses(gates, rows[indices], scenery)


def _pack_scenery(tracks: Sequence[Track], rows: Array) -> Array:
    """Return all the trees, and note each track's in its row. Variants of a track share one."""
    trees: dict[int, Array] = {}
    for track in tracks:
        if id(track.obstacles) not in trees:
            trees[id(track.obstacles)] = tree_of(track.obstacles)
    firsts = dict(zip(trees, accumulate(map(len, trees.values()), initial=0), strict=False))
    rows["first_node"] = [firsts[id(track.obstacles)] for track in tracks]
    rows["node_count"] = [len(trees[id(track.obstacles)]) for track in tracks]
    return joined(list(trees.values()))


@kernel
def _measure_gaps(gates: Array, courses: Array) -> None:
    for course in courses:
        own = gates[course.first : course.first + course.count]
        places_to_frame = np.empty(course.count, np.int64)
        for index, gate in enumerate(own):
            places_to_frame[:] = course.count
            for other_index in range(
                max(index - WINDOWS[-1], 0), min(index + WINDOWS[-1] + 1, course.count)
            ):
                frame = own[other_index].frame
                places_to_frame[frame] = min(places_to_frame[frame], abs(other_index - index))
            gate.gap_beyond_window[:] = np.inf
            for other_index, other in enumerate(own):
                gap = norm(as_vec(other.centre) - as_vec(gate.centre)) - other.bounding_radius
                is_same_lap = other.lap == gate.lap
                places = abs(other_index - index) if is_same_lap else places_to_frame[other.frame]
                for level, window in enumerate(WINDOWS):
                    if places > window:
                        gate.gap_beyond_window[level] = min(gate.gap_beyond_window[level], gap)


def pack_gates(gates: Sequence[Gate]) -> Array:
    """Return the gates as `GATE`s of one lap, each its own frame. Only `pack` measures the gaps."""
    across, normal, down = axes_of([gate.orientation_wxyz for gate in gates])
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
    packed["frame"] = np.arange(len(gates))
    return packed
