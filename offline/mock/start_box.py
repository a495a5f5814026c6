"""The box, open at the top, in which ADRL's drones stand between races."""

import math

import numpy as np

from tracks.courses import Courses, pack_gates
from tracks.track import PADS_APART_M, Gate

WALL_DISTANCE_M = 0.7
"""The walls stand this far from the middle of a pad."""
WALL_HEIGHT_M = 1.0
"""The walls reach this far above a drone that rests on its pad, and as far below it."""


def with_start_box(courses: Courses) -> Courses:
    """Return the two drones' courses, with the box's four walls as one more frame, lying flat."""
    half_turn = float(courses.rows["yaw"][0]) / 2
    cos = math.cos(half_turn)
    sin = math.sin(half_turn)
    box = Gate(
        tuple(courses.rows["pad"].mean(axis=0).tolist()),
        (cos, cos, sin, sin),
        width=2 * WALL_DISTANCE_M,
        height=2 * WALL_DISTANCE_M + PADS_APART_M,
        depth=2 * WALL_HEIGHT_M,
    )
    rows = courses.rows.copy()
    rows["count"] += 1
    return Courses(np.concatenate([courses.gates, pack_gates([box])]), rows, courses.scenery)
