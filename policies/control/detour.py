"""Lead an aid round an obstacle that stands between the drone and its next gate.

Sliding along a surface is not enough there, since it can end in the middle of a wall.
"""

import math

from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_vec, norm, unit
from tracks.boxes import EDGES, box_approach, edge_point
from tracks.scenery import NO_OBSTACLE, first_in_the_way

_STAND_OFF_M = 1.2
"""The way that must be free ends this far in front of the gate."""
_BERTH_M = 0.8
_GRAZE_M = 0.05
"""A drone that touches an obstacle can still see past it by this much."""
_ARRIVED_M = 0.7
_BLOCKED_M = 15.0
"""A way from which the gate cannot be seen yet counts as this much longer."""
_SPEED_M_S = 4.0


@inlined
def round_obstacles(
    wanted: Vec, pos: Vec, gate: Record, course: Record, scenery: Array, radius: float
) -> Vec:
    """Return the wanted velocity, or one toward the best edge of the first obstacle in the way."""
    goal = as_vec(gate.centre) - as_vec(gate.normal) * _STAND_OFF_M
    gap = radius - _GRAZE_M
    node = first_in_the_way(scenery, course, pos, goal, gap)
    if node == NO_OBSTACLE:
        return wanted
    box = scenery[node].box
    near = pos + (goal - pos) * box_approach(box, pos, goal, gap).share
    shortest = math.inf
    for edge in range(EDGES):
        bend = edge_point(box, edge, near, radius + _BERTH_M)
        headroom = min(course.floor - bend.z, bend.z - course.ceiling)
        if headroom < radius or norm(bend - pos) < _ARRIVED_M:
            continue
        if first_in_the_way(scenery, course, pos, bend, gap) != NO_OBSTACLE:
            continue
        is_blocked = box_approach(box, bend, goal, gap).distance < gap
        length = norm(bend - pos) + norm(goal - bend) + _BLOCKED_M * is_blocked
        if length < shortest:
            shortest = length
            wanted = unit(bend - pos) * _SPEED_M_S
    return wanted
