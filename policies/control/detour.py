"""Lead an aid round the obstacles that stand between the drone and its next gate.

Sliding along a surface is not enough there, since it can end in the middle of a wall. So the
shortest way over the edges of the first obstacle, and of those beside it, is searched at each step.
"""

import math

import numpy as np

from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Vec, as_vec, norm, put, unit
from tracks.boxes import EDGES, box_approach, edge_point
from tracks.scenery import NO_OBSTACLE, first_in_the_way, next_obstacle

_STAND_OFF_M = 1.2
"""The way that must be free ends this far in front of the gate."""
_BERTH_M = 0.7
_GRAZE_M = 0.05
"""A drone that touches an obstacle can still see past it by this much."""
_BESIDE_M = 6.0
_MOST_OBSTACLES = 8
_SPEED_M_S = 4.0
_START = 0
_GOAL = 1


@inlined
def round_obstacles(
    wanted: Vec, pos: Vec, gate: Record, course: Record, scenery: Array, radius: float
) -> Vec:
    """Return the wanted velocity, or one along a way round the obstacles that are in the way."""
    goal = as_vec(gate.centre) - as_vec(gate.normal) * _STAND_OFF_M
    first = first_in_the_way(scenery, course, pos, goal, radius - _GRAZE_M)
    if first == NO_OBSTACLE:
        return wanted
    to_bend = _first_bend(scenery, course, first, pos, goal, radius) - pos
    return unit(to_bend) * _SPEED_M_S if norm(to_bend) > 0 else wanted


@kernel
def _first_bend(
    scenery: Array, course: Record, first: int, pos: Vec, goal: Vec, radius: float
) -> Vec:
    """Return where the shortest way to the goal first bends, or `pos` if there is no way."""
    nodes = np.full(_MOST_OBSTACLES, first)
    count = 1
    ahead = pos + (goal - pos) * box_approach(scenery[first].box, pos, goal, radius).share
    stop = course.first_node + course.node_count
    node = next_obstacle(scenery, course.first_node, stop, pos, ahead, _BESIDE_M)
    while node < stop and count < _MOST_OBSTACLES:
        nodes[count] = node
        count += node != first
        node = next_obstacle(scenery, node + 1, stop, pos, ahead, _BESIDE_M)

    points = np.empty((2 + EDGES * count, 3), np.float32)
    put(points[_START], pos)
    put(points[_GOAL], goal)
    is_open = np.ones(len(points), np.bool_)
    for number in range(count):
        box = scenery[nodes[number]].box
        near = pos + (goal - pos) * box_approach(box, pos, goal, math.inf).share
        for edge in range(EDGES):
            index = 2 + EDGES * number + edge
            put(points[index], edge_point(box, edge, near, radius + _BERTH_M))
            is_open[index] = course.ceiling + radius < points[index, 2] < course.floor - radius
    bend = _search(scenery, nodes[:count], points, is_open, radius - _GRAZE_M)
    return as_vec(points[bend])


@kernel
def _search(scenery: Array, nodes: Array, points: Array, is_open: Array, gap: float) -> int:
    """Search by A* from the start to the goal. Return the way's second point, or else the start."""
    lengths = np.full(len(points), math.inf)
    lengths[_START] = 0
    seconds = np.full(len(points), _START)
    here = _START
    while here != _GOAL:
        is_open[here] = False
        start = as_vec(points[here])
        best = _GOAL
        least = math.inf
        for index in range(len(points)):
            if not is_open[index]:
                continue
            end = as_vec(points[index])
            length = lengths[here] + norm(end - start)
            if length < lengths[index] and _is_free(scenery, nodes, start, end, gap):
                lengths[index] = length
                seconds[index] = index if here == _START else seconds[here]
            estimate = lengths[index] + norm(as_vec(points[_GOAL]) - end)
            if estimate < least:
                best = index
                least = estimate
        here = best
    return int(seconds[_GOAL])


@inlined
def _is_free(scenery: Array, nodes: Array, start: Vec, end: Vec, gap: float) -> bool:
    for node in nodes:  # noqa: SIM110 (kernels take no generators)
        if box_approach(scenery[node].box, start, end, gap).distance < gap:
            return False
    return True
