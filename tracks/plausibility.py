"""Signs that a valid track is not the one that its author meant.

This is apart from loading, because a stored track must open even if nobody should race it.
"""

import math
import statistics
import warnings
from itertools import pairwise, product

import numpy as np

from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.boxes import gaps_between
from tracks.courses import pack_gates
from tracks.overlaps import check_frames_apart
from tracks.scenery import obstacles_near, pack_obstacles, tree_of
from tracks.space import Point
from tracks.track import DEFAULT_DRONE_RADIUS_M, FROM_SIMULATOR, Track, bisector, waypoints

_ROUNDING_M = 1e-3
_IN_OPENING = np.array(list(product(np.linspace(-1, 1, 9), repeat=2)))
_BELOW_PAD_M = 0.5
_LONG_LEG_M = 100
"""On ADRL's levels, the median leg is under 30 m."""
_LARGE_OPENING_M = 5
"""Whoever made the gates larger than this meant the long legs too."""
_FACING_COSINE = math.cos(math.radians(60))


def check_raceable(track: Track, radius_m: float = DEFAULT_DRONE_RADIUS_M) -> None:
    """Raise `InputError` for a gate that a drone of this radius cannot pass, or that overlaps.

    Warn of a track that seems to have the wrong axes, unit or orientations.
    """
    gates = pack_gates(track.gates)
    points = waypoints(track.start, track.gates)
    _check_openings(track, radius_m)
    _check_headroom(track, gates, radius_m)
    if track.obstacles:
        _check_obstacles(track, gates, radius_m)
    # A simulator's gates do stand there, whatever we take the outside of their frames to be.
    if track.source != FROM_SIMULATOR:
        check_frames_apart(track)
    doubts = (_z_up(track), _wrong_unit(track, points), _wrong_facing(gates, points))
    for doubt in (*doubts, _closed_twice(track)):
        if doubt:
            warnings.warn(doubt, stacklevel=2)


def _check_openings(track: Track, radius_m: float) -> None:
    for number, gate in enumerate(track.gates, 1):
        if min(gate.width, gate.height) <= 2 * radius_m:
            raise InputError(
                f"The opening of gate {number}, {gate.width:g} by {gate.height:g} m, is too small "
                f"for a drone of radius {radius_m:g} m. Enlarge the gate, or fly a smaller drone."
            )


def _check_headroom(track: Track, gates: Array, radius_m: float) -> None:
    """An opening that a floor or a ceiling cuts into must leave the drone its radius in play."""
    # These are heights of the drone's centre.
    lowest = math.inf if track.floor_z is None else track.floor_z - radius_m
    highest = -math.inf if track.ceiling_z is None else track.ceiling_z + radius_m
    centre = gates["centre"][:, 2]
    tilts = np.abs([gates["across"][:, 2], gates["down"][:, 2]]).T
    half_span = (tilts * (gates["half_size"][:, ::2] - radius_m)).sum(axis=1)
    play = np.minimum(centre + half_span, lowest) - np.maximum(centre - half_span, highest)
    is_in_floor = centre > lowest + _ROUNDING_M
    is_cut = is_in_floor | (centre < highest - _ROUNDING_M)
    if not is_cut.any():
        return
    index = int(np.where(is_cut, play, np.inf).argmin())
    surface = "floor" if is_in_floor[index] else "ceiling"
    cause = (
        f"The centre of gate {index + 1}, at {track.gates[index].position}, is within the "
        f"drone's {radius_m:g} m radius of the {surface}"
    )
    fix = f"Move the gate or {surface}_z; a gate's position is the centre of its opening."
    if play[index] < radius_m:
        raise InputError(f"{cause}, which leaves too little room to pass. {fix}")
    warnings.warn(f"{cause}, and policies aim there. {fix}", stacklevel=3)


def _check_obstacles(track: Track, gates: Array, radius_m: float) -> None:
    """No obstacle may touch the drone on its pad, or fill a gate's opening."""
    boxes = pack_obstacles(track.obstacles)
    tree = tree_of(track.obstacles)

    def refuse(box: Array, what: str) -> InputError:
        number = np.flatnonzero(boxes == box)[0] + 1
        return InputError(f"Obstacle {number} {what}. Move it; its position is its centre.")

    pad = np.array(track.start.position)
    for box in obstacles_near(tree, pad, pad, radius_m - _ROUNDING_M):
        raise refuse(box, "touches the drone on its pad")
    for number, gate in enumerate(gates, 1):
        near = obstacles_near(tree, gate["centre"], gate["centre"], gate["bounding_radius"])
        if len(near):
            play = np.array([gate["across"], gate["down"]]) * (
                gate["half_size"][::2, None] - radius_m
            )
            points = gate["centre"] + _IN_OPENING @ play
            if (gaps_between(near, points, points, radius_m) < radius_m).all():
                raise refuse(near[0], f"leaves no way through gate {number}")


def _z_up(track: Track) -> str | None:
    least_drop = min(gate.position[2] for gate in track.gates) - track.start.position[2]
    # A floor under such gates shows that the author knows which way z points.
    if least_drop <= _BELOW_PAD_M or track.floor_z is not None:
        return None
    return "Every gate is below the pad, as z points down. If you meant heights, negate each z."


def _closed_twice(track: Track) -> str | None:
    if track.laps == 1 or len(track.gates) == 1 or track.gates[0] != track.gates[-1]:
        return None
    return (
        "The list of gates ends with its first, so `laps` flies that gate twice in a row. Leave "
        "out the last entry, as each lap leads on to the first gate."
    )


def _wrong_unit(track: Track, points: list[Point]) -> str | None:
    leg = statistics.median_low(math.dist(*ends) for ends in pairwise(points))
    opening = statistics.median_low(gate.width for gate in track.gates)
    if leg < _LONG_LEG_M or opening > _LARGE_OPENING_M:
        return None
    return (
        f"The gates are typically {leg:.0f} m apart. The unit is the metre, so convert positions "
        "that are in centimetres or millimetres."
    )


def _wrong_facing(gates: Array, points: list[Point]) -> str | None:
    """Doubt the orientations. A gate may follow the course on the map, or in space."""
    on_map = _unit(np.array([bisector(points[n : n + 3]) for n in range(len(gates))]))
    legs = _unit(np.diff(points, axis=0))
    in_space = _unit(legs + np.vstack([legs[1:], legs[-1:]]))
    cosines = np.maximum(
        (gates["normal"][:, :2] * on_map).sum(axis=1), (gates["normal"] * in_space).sum(axis=1)
    )
    has_direction = on_map.any(axis=1)  # A stack of gates has no direction on the map.
    wrong = int((has_direction & (cosines < _FACING_COSINE)).sum())
    if wrong < 2 or 2 * wrong <= len(gates):
        return None
    return (
        f"Most gates ({wrong} of {len(gates)}) face against or across the course. A gate is flown "
        "along its local +Y, and quaternions are w, x, y, z; without one, a gate faces the course."
    )


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))
