"""A first line for the planner: a path round the solids, flown at a pace that its bends allow."""

import math
from itertools import product

import numpy as np
from scipy.sparse.csgraph import dijkstra

from policies.drone import GRAVITY
from policies.racing_line.curve import DURATION, NODE_SIZE, POS, VEL, Curve
from policies.racing_line.surroundings import Surroundings
from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, norm
from tracks.boxes import box_approach, edge_points

_STAND_OFF_M = 0.8
"""A path meets a gate from this far in front of it, and leaves it as far behind."""
_GAP_M = 0.15
_BERTH_M = 0.3
_RING = np.array([(x, y, z) for x, y, z in product((-1, 0, 1), (-1, 1), (-1, 0, 1)) if x or z])
_MOST_RINGS = 8
"""A path may bend at these points, given in a box's own axes and half sizes, round each of so many
boxes that are nearest to its straight way."""
_HEAD_ON_COSINE = 0.5
_BLOCKED_M = 20.0
"""A way through something solid counts as this much longer, so it is the last resort."""
_DETOUR_M = 3.0
_SPACING_M = 5.0
_SHORTEST_WAY_BACK_S = 0.03
_RUN_OUT_S = 0.7
"""The line goes on for this long past its last gate, so that it does not arrive sideways or
diving at the floor."""


def first_guess(
    space: Surroundings, start: Array, gates: range, rng: np.random.Generator | None = None
) -> Curve:
    """Return a line from the node `start` through these gates, and a little way on.

    With `rng`, it goes round solids by other ways than the shortest, and at another pace.
    """
    points = [start[POS]]
    legs = []
    for leg in gates:
        for corner in _corners(space, leg, points[-1], rng):
            count = math.ceil((math.dist(points[-1], corner) + 1e-6) / _SPACING_M)
            points += list(np.linspace(points[-1], corner, count + 1)[1:])
            legs += [leg] * count
    points.append(points[-1] + 2.0 * space.gates["normal"][gates[-1]])
    legs += [gates.stop] * 2
    horizontal_acc = math.sqrt(space.model.max_thrust**2 - GRAVITY**2)
    acc = horizontal_acc * (rng.uniform(0.1, 0.6) if rng else 0.6)
    return Curve(_timed(np.array(points), start, acc), np.array(legs))


def straight_back(curve: Curve, space: Surroundings, start: Array, gate: int) -> Curve | None:
    """Return the curve from its node in a gate on, with one segment to there from `start`.

    It is None unless the drone is in front of that gate, and is flying toward it.
    """
    rest = curve.part(curve.node_in(gate), len(curve.nodes) - 1)
    chord = rest.nodes[0, POS] - start[POS]
    if chord @ space.gates["normal"][gate] <= 0 or not _is_head_on(start[VEL], chord):
        return None
    first = start.copy()
    mean_speed = (np.linalg.norm(start[VEL]) + np.linalg.norm(rest.nodes[0, VEL])) / 2
    first[DURATION] = max(np.linalg.norm(chord) / mean_speed, _SHORTEST_WAY_BACK_S)
    return Curve(first[None], np.array([gate])).continued(1, rest)


def _corners(
    space: Surroundings, leg: int, start: Array, rng: np.random.Generator | None
) -> list[Array]:
    """Return a leg's corners after its start, of which the last is its gate's centre."""
    gate = space.gates[leg]
    centre = gate["centre"].astype(float)
    stand_off = _STAND_OFF_M + gate["half_size"][1]
    straight = centre - start
    if np.linalg.norm(straight) < 2 * stand_off and _is_head_on(straight, gate["normal"]):
        return [centre]

    is_in_gate = leg > 0 and math.dist(start, space.corners[leg]) < 1.0
    leaving = space.gates["normal"][leg - 1] if is_in_gate else np.zeros(3)
    exit_point = start + stand_off * leaving
    entry = centre - stand_off * gate["normal"]
    way = _way_round(space, leg, exit_point, entry, rng)
    first_chord = (way or [entry])[0] - start
    last_chord = centre - (way or [exit_point])[-1]
    if is_in_gate and (rng or not _is_head_on(first_chord, leaving)):
        way.insert(0, exit_point)
    if rng or not _is_head_on(last_chord, gate["normal"]):
        way.append(entry)
    return [*way, centre]


def _is_head_on(chord: Array, direction: Array) -> bool:
    lengths = np.linalg.norm(chord) * np.linalg.norm(direction)
    return bool(chord @ direction > _HEAD_ON_COSINE * lengths)


def _way_round(
    space: Surroundings, leg: int, start: Array, end: Array, rng: np.random.Generator | None
) -> list[Array]:
    """Return the points between `start` and `end` of the shortest path that touches nothing."""
    frames = space.closed_solids(leg)
    obstacles = space.obstacles_near(leg)
    boxes = np.concatenate([frames, obstacles])
    radius = space.drone.radius + _GAP_M
    if _lengths(np.array([start, end]), boxes, radius)[0, 1] < math.dist(start, end) + 1:
        return []
    detours = sum(np.linalg.norm(frames["centre"] - point, axis=1) for point in (start, end))
    nearest = frames[np.argsort(detours)[:_MOST_RINGS]]
    local = _RING * (nearest["half_size"][:, None] + radius + _BERTH_M)
    ring = (nearest["centre"][:, None] + local @ nearest["axes"]).reshape(-1, 3)
    if len(obstacles):  # They can be large, so the way bends where it meets their edges.
        edges = edge_points(obstacles[:_MOST_RINGS], np.array([start, end]), radius + _BERTH_M)
        ring = np.vstack([ring, *edges])
    headroom = np.minimum(space.course["floor"] - ring[:, 2], ring[:, 2] - space.course["ceiling"])
    points = np.vstack([start, end, ring[headroom > radius]])
    lengths = _lengths(points, boxes, radius)
    if rng:
        lengths += rng.exponential(_DETOUR_M, len(points))
    _, previous = dijkstra(lengths, indices=0, return_predecessors=True)
    way: list[Array] = []
    index = previous[1]
    while index > 0:
        way.insert(0, points[index])
        index = previous[index]
    return way


@kernel
def _lengths(points: Array, boxes: Array, radius: float) -> Array:
    """Return the cost of the straight way between each two points, which keeps `radius` clear.

    A box that is nearer than that to the first point, as the pad is, is only kept as far away.
    """
    first = as_vec(points[0])
    radii = [min(radius, box_approach(box, first, first, radius).distance - 0.02) for box in boxes]
    lengths = np.zeros((len(points), len(points)))
    for i in range(len(points)):
        for j in range(i):
            start = as_vec(points[i])
            end = as_vec(points[j])
            length = norm(end - start) + 0.1
            for index, box in enumerate(boxes):
                if box_approach(box, start, end, radius).distance < radii[index]:
                    length += _BLOCKED_M
            lengths[i, j] = length
            lengths[j, i] = length
    return lengths


def _timed(points: Array, start: Array, acc: float) -> Array:
    """Return nodes at these points, as fast as this acceleration allows in bends and between."""
    chords = np.diff(points, axis=0)
    lengths = np.maximum(np.linalg.norm(chords, axis=1), 0.05)
    directions = chords / lengths[:, None]
    turns = np.linalg.norm(np.diff(directions, axis=0), axis=1)
    in_bends = np.sqrt(acc * (lengths[1:] + lengths[:-1]) / (turns + 1e-3))
    in_bends = np.minimum(np.maximum(in_bends, 2), 5.5 * math.sqrt(acc))
    speeds = np.array([np.linalg.norm(start[VEL]), *in_bends, in_bends[-1]])
    for i, length in enumerate(lengths):
        speeds[i + 1] = min(speeds[i + 1], math.sqrt(speeds[i] ** 2 + 2 * acc * length))
    for i in range(len(lengths) - 1, 0, -1):
        speeds[i] = min(speeds[i], math.sqrt(speeds[i + 1] ** 2 + 2 * acc * lengths[i]))

    nodes = np.zeros((len(points), NODE_SIZE))
    nodes[:, POS] = points
    nodes[1:-1, VEL] = (directions[1:] + directions[:-1]) / 2 * speeds[1:-1, None]
    nodes[0] = start
    nodes[:-1, DURATION] = 2 * lengths / (speeds[1:] + speeds[:-1])
    nodes[-2:, DURATION] = _RUN_OUT_S
    nodes[-1, VEL] = directions[-1] * speeds[-1] / 2
    nodes[-1, POS] = points[-2] + nodes[-1, VEL] * _RUN_OUT_S
    return nodes
