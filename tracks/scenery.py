"""A track's obstacles as a tree of bounding boxes, so that a query meets only those nearby.

A tree is a run of `NODE`s, each before its children, so a search needs no stack: it either goes on
to the next node, or skips a node's whole span. A `COURSE` says where its own tree lies in the
`scenery` of a batch.
"""

import math
from collections.abc import Sequence

import numpy as np

from tracks.base.arrays import Array, Record, read_only
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Vec, as_vec, vec
from tracks.boxes import BOX, CYLINDER, SPHERE, box_approach, box_surface
from tracks.obstacles import Box, Cylinder, Obstacle
from tracks.shapes import axes_of
from tracks.surface import Surface, nearer

NODE = np.dtype(
    [
        # All that is under the node lies between these two corners, in world axes.
        ("low", "f4", 3),
        ("high", "f4", 3),
        # It and its descendants are so many nodes. An obstacle is a node whose span is 1.
        ("span", "i4"),
        ("box", BOX),
    ]
)
NO_SCENERY = np.zeros(0, NODE)
NO_OBSTACLE = -1


def pack_obstacles(obstacles: Sequence[Obstacle]) -> Array:
    """Return a `BOX` for each obstacle."""
    boxes = np.zeros(len(obstacles), BOX)
    boxes["centre"] = np.reshape([obstacle.position for obstacle in obstacles], (-1, 3))
    boxes["axes"] = np.eye(3)
    quats = {}
    for index, obstacle in enumerate(obstacles):
        if isinstance(obstacle, Box):
            boxes["half_size"][index] = [length / 2 for length in obstacle.size]
            quats[index] = obstacle.orientation_wxyz
        elif isinstance(obstacle, Cylinder):
            boxes["half_size"][index] = (obstacle.radius, obstacle.radius, obstacle.height / 2)
            boxes["kind"][index] = CYLINDER
        else:
            boxes["half_size"][index] = obstacle.radius
            boxes["kind"][index] = SPHERE
    boxes["axes"][list(quats)] = np.stack(axes_of(list(quats.values())), axis=1)
    return boxes


def tree_of(obstacles: Sequence[Obstacle]) -> Array:
    """Return the tree of these obstacles."""
    if not obstacles:
        return NO_SCENERY
    leaves = leaves_of(obstacles)
    tree = np.zeros(2 * len(leaves) - 1, NODE)
    order = _grow(tree, leaves["low"].copy(), leaves["high"].copy())
    tree[tree["span"] == 1] = leaves[order]
    return tree


def leaves_of(obstacles: Sequence[Obstacle]) -> Array:
    """Return a node for each obstacle. A few may follow a tree, and are then searched with it."""
    boxes = pack_obstacles(obstacles)
    reach = np.einsum("na,nax->nx", boxes["half_size"], np.abs(boxes["axes"]))
    leaves = np.ones(len(boxes), NODE)
    leaves["low"] = boxes["centre"] - reach
    leaves["high"] = boxes["centre"] + reach
    leaves["box"] = boxes
    return leaves


@kernel
def _grow(tree: Array, lows: Array, highs: Array) -> Array:
    """Halve the obstacles again and again along their widest spread. Return the leaves' order."""
    order = np.arange(len(lows))
    waiting = [(0, 0, len(lows))]
    while waiting:
        index, first, count = waiting.pop()
        members = order[first : first + count]
        node = tree[index]
        node.span = 2 * count - 1
        places = np.zeros(count, np.float32)
        widest = -1.0
        for axis in range(3):
            node.low[axis] = lows[:, axis][members].min()
            node.high[axis] = highs[:, axis][members].max()
            middles = lows[:, axis][members] + highs[:, axis][members]
            if middles.max() - middles.min() > widest:
                widest = middles.max() - middles.min()
                places = middles
        if count > 1:
            for place, member in enumerate(members[np.argsort(places)]):
                members[place] = member
            half = count // 2
            waiting.append((index + 1, first, half))
            waiting.append((index + 2 * half, first + half, count - half))
    return order


def joined(trees: Sequence[Array]) -> Array:
    """Return the trees end to end, as the scenery of a batch."""
    return np.concatenate([NO_SCENERY, *filter(len, trees)])


def own_tree(scenery: Array, course: Record) -> Array:
    """Return a view of one course's tree."""
    return scenery[course["first_node"] : course["first_node"] + course["node_count"]]


@inlined
def next_obstacle(scenery: Array, node: int, stop: int, start: Vec, end: Vec, within: float) -> int:
    """Return the first obstacle from `node` on that may be `within` metres of a segment.

    If there is none, return `stop`, which is where the tree ends.
    """
    reach = vec(1.0, 1.0, 1.0) * max(within, 0.0)
    low = Vec(min(start.x, end.x), min(start.y, end.y), min(start.z, end.z)) - reach
    high = Vec(max(start.x, end.x), max(start.y, end.y), max(start.z, end.z)) + reach
    while node < stop:
        below = as_vec(scenery[node].low) - high
        above = low - as_vec(scenery[node].high)
        if max(below.x, below.y, below.z, above.x, above.y, above.z) > 0:
            node += scenery[node].span
        elif scenery[node].span == 1:
            break
        else:
            node += 1
    return node


@inlined
def nearest_obstacle(scenery: Array, course: Record, point: Vec, nearest: Surface) -> Surface:
    """Return the surface of the course's nearest obstacle, or `nearest` if none is nearer."""
    stop = course.first_node + course.node_count
    node = next_obstacle(scenery, course.first_node, stop, point, point, nearest.distance)
    while node < stop:
        nearest = nearer(nearest, box_surface(scenery[node].box, point))
        node = next_obstacle(scenery, node + 1, stop, point, point, nearest.distance)
    return nearest


@inlined
def first_in_the_way(scenery: Array, course: Record, start: Vec, end: Vec, gap: float) -> int:
    """Return the node of the first obstacle within `gap` metres of a segment, or `NO_OBSTACLE`."""
    first = NO_OBSTACLE
    earliest = math.inf
    stop = course.first_node + course.node_count
    node = next_obstacle(scenery, course.first_node, stop, start, end, gap)
    while node < stop:
        share, distance, _ = box_approach(scenery[node].box, start, end, gap)
        if distance < gap and share < earliest:
            first = node
            earliest = share
        node = next_obstacle(scenery, node + 1, stop, start, end, gap)
    return first


def obstacles_near(tree: Array, start: Array, end: Array, within: float) -> Array:
    """Return the `BOX`es of a tree that lie `within` metres of a segment, the nearest first."""
    if not len(tree):
        return np.zeros(0, BOX)
    nodes, distances = _nodes_near(read_only(tree), np.array([start, end], "f4"), float(within))
    return np.asarray(tree["box"][nodes[np.argsort(distances, kind="stable")]])


@kernel
def _nodes_near(tree: Array, ends: Array, within: float) -> tuple[Array, Array]:
    start = as_vec(ends[0])
    end = as_vec(ends[1])
    nodes = np.empty(len(tree), np.int64)
    distances = np.empty(len(tree))
    count = 0
    node = next_obstacle(tree, count, len(tree), start, end, within)
    while node < len(tree):
        nodes[count] = node
        distances[count] = box_approach(tree[node].box, start, end, within).distance
        count += distances[count] < within
        node = next_obstacle(tree, node + 1, len(tree), start, end, within)
    return nodes[:count], distances[:count]
