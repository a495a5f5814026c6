"""How near a flight came to touching anything."""

import math

from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, norm
from tracks.courses import Courses
from tracks.geometry import nearby, nearest_surface, off_frames
from tracks.track import DRONE_RADIUS_M, PAD_RADIUS_M

_SAMPLE_M = 0.02
_FARTHEST_M = 100.0


def least_clearance_m(courses: Courses, path: Array, next_gate: Array) -> float:
    """The least gap between the drone's sphere and a frame, the floor or the ceiling.

    `path` is (steps, 3) positions on the first course, and `next_gate` the gate that the drone
    was heading for at each. The floor under the pad does not count, since the drone starts there.
    """
    least_m = _least_distance(courses.gates, courses.rows[:1], path, next_gate)
    return max(least_m - DRONE_RADIUS_M, 0.0)


@kernel
def _least_distance(gates: Array, courses: Array, path: Array, next_gate: Array) -> float:
    course = courses[0]
    least = _FARTHEST_M
    for step in range(len(path) - 1):
        start = as_vec(path[step])
        leg = as_vec(path[step + 1]) - start
        index = course.first + min(next_gate[step], course.count - 1)
        frames = nearby(gates, course, index, start, least + norm(leg))
        samples = int(norm(leg) / _SAMPLE_M) + 1
        for sample in range(samples):
            point = start + leg * (sample / samples)
            offset = off_frames(gates, frames, point, least)
            from_pad = point - as_vec(course.pad)
            if math.hypot(from_pad.x, from_pad.y) < PAD_RADIUS_M:
                least = min(least, norm(offset), point.z - course.ceiling)
            else:
                least = min(least, nearest_surface(offset, course, point)[0])
    return least
