"""How near a flight came to touching anything."""

import math

from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, norm
from tracks.courses import Courses
from tracks.distance import EVERYTHING, FLOOR, segment_distance
from tracks.geometry import nearby
from tracks.track import PAD_RADIUS_M

_FARTHEST_M = 100.0


def least_clearance_m(courses: Courses, path: Array, next_gate: Array, radius_m: float) -> float:
    """Return the least gap between the drone's sphere and anything solid.

    `path` is (steps, 3) positions on the first course, and `next_gate` the gate that the drone
    was heading for at each. The floor under the pad does not count, since the drone starts there.
    """
    least_m = _least_distance(courses.gates, courses.rows[:1], courses.scenery, path, next_gate)
    return max(least_m - radius_m, 0.0)


@kernel
def _least_distance(
    gates: Array, courses: Array, scenery: Array, path: Array, next_gate: Array
) -> float:
    course = courses[0]
    least = _FARTHEST_M
    for step in range(len(path) - 1):
        start = as_vec(path[step])
        end = as_vec(path[step + 1])
        index = course.first + min(next_gate[step], course.count - 1)
        frames = nearby(gates, course, index, start, least + norm(end - start))
        from_pad = start - as_vec(course.pad)
        is_over_pad = math.hypot(from_pad.x, from_pad.y) < PAD_RADIUS_M
        kinds = EVERYTHING & ~FLOOR if is_over_pad else EVERYTHING
        least = segment_distance(gates, scenery, course, frames, start, end, least, kinds)
    return least
