"""Random tracks with scenery: pillars, walls, overhangs and boulders, some across the legs.

Every leg keeps a way through, which is straight or has one bend, and no obstacle comes near it.
"""

import math
from dataclasses import replace

import numpy as np

from tracks.base.arrays import Array
from tracks.boxes import BOX, edge_points, gaps_between
from tracks.courses import pack_gates
from tracks.generator import EVALUATION, random_tracks
from tracks.obstacles import Box, Cylinder, Obstacle, Sphere
from tracks.scenery import pack_obstacles
from tracks.space import MAX_COORDINATE_M
from tracks.track import Track, upright, waypoints

_BLOCKED_SHARE = 0.5
"""An obstacle is tried across this share of the legs that are long enough."""
_SHORTEST_BLOCKED_M = 8.0
_BYSTANDERS = 3
"""So many obstacles are tried beside each leg."""
_ASIDE_M = (2.0, 9.0)
_FROM_GATES_M = 1.5
_FROM_PAD_M = 3.5
_FROM_WAYS_M = 0.8
_BERTH_M = 1.0
_MOST_DETOUR_M = 3.0
_RUN_OUT_M = 10.0


def random_scenery(
    count: int, seed: int = 0, stream: int = EVALUATION, gates: int | None = None, first: int = 0
) -> list[Track]:
    """Return the tracks that `random_tracks` gives for these arguments, with obstacles added."""
    return [
        with_scenery(track, np.random.default_rng([stream, seed, number, *b"scenery"]))
        for number, track in enumerate(random_tracks(count, seed, stream, gates, first), first)
    ]


def with_scenery(track: Track, rng: np.random.Generator) -> Track:
    """Return the track with obstacles across some of its legs, and beside all of them."""
    site = _Site(track)
    legs = list(zip(site.corners[:-2], site.corners[1:-1], strict=True))
    for leg, (start, end) in enumerate(legs):
        if math.dist(start, end) > _SHORTEST_BLOCKED_M and rng.random() < _BLOCKED_SHARE:
            place = start + (end - start) * rng.uniform(0.35, 0.65)
            site.block(leg, _draw_obstacle(rng, place, end - start, 0.0))
    for start, end in legs * _BYSTANDERS:
        place = start + (end - start) * rng.random()
        site.add(_draw_obstacle(rng, place, end - start, rng.uniform(*_ASIDE_M)))
    return replace(track, name=f"{track.name}-scenery", obstacles=tuple(site.obstacles))


class _Site:
    """The obstacles that are placed so far, and the two straight halves of each leg's way."""

    def __init__(self, track: Track) -> None:
        gates = pack_gates(track.gates)
        points = np.array(waypoints(track.start, track.gates))
        self.corners = np.vstack([points, points[-1] + _RUN_OUT_M * gates["normal"][-1]])
        self.obstacles: list[Obstacle] = []
        self._room = np.append(_FROM_PAD_M, gates["bounding_radius"] + _FROM_GATES_M)
        self._bends = (self.corners[:-1] + self.corners[1:]) / 2
        self._boxes = np.zeros(0, BOX)
        self._floor = math.inf if track.floor_z is None else track.floor_z
        self._ceiling = -math.inf if track.ceiling_z is None else track.ceiling_z

    def add(self, obstacle: Obstacle) -> bool:
        """Place the obstacle if it leaves every gate and every way free, and return whether."""
        box = pack_obstacles([obstacle])
        points = self.corners[:-1]
        starts = np.vstack([points, self._bends])
        ends = np.vstack([self._bends, self.corners[1:]])
        has_room = (gaps_between(box, points, points, self._room.max()) > self._room).all()
        if not (has_room and _is_free(box, starts, ends)):
            return False
        self.obstacles.append(obstacle)
        return True

    def block(self, leg: int, obstacle: Obstacle) -> None:
        """Place the obstacle across a leg, if that leg's way can be bent round it."""
        box = pack_obstacles([obstacle])
        boxes = np.concatenate([self._boxes, box])
        start, end = self.corners[leg : leg + 2]
        straight = self._bends[leg].copy()
        direction = (end - start) / math.dist(start, end)
        for bend in edge_points(box, np.array([start, end]), _BERTH_M)[0]:
            self._bends[leg] = bend
            if (
                np.linalg.norm(np.cross(bend - start, direction)) < _MOST_DETOUR_M
                and self._ceiling + _BERTH_M < bend[2] < self._floor - _BERTH_M
                and _is_free(boxes, np.array([start, bend]), np.array([bend, end]))
                and self.add(obstacle)
            ):
                self._boxes = boxes
                return
        self._bends[leg] = straight


def _is_free(boxes: Array, starts: Array, ends: Array) -> bool:
    return bool(gaps_between(boxes, starts, ends, _FROM_WAYS_M).min() > _FROM_WAYS_M)


def _draw_obstacle(rng: np.random.Generator, place: Array, leg: Array, gap_m: float) -> Obstacle:
    """Draw an obstacle about `gap_m` from a place on a leg. With no gap, it is across the leg."""
    heading = math.atan2(leg[1], leg[0]) + rng.normal(0, 0.3)
    facing = upright(math.cos(heading), math.sin(heading))
    side = rng.choice([-1, 1]) * np.array([-math.sin(heading), math.cos(heading), 0])
    up = np.array([0.0, 0.0, -1.0])

    def centre(direction: Array, half_size_m: float) -> tuple[float, float, float]:
        """Across a leg, the obstacle reaches up to 1.5 m past it."""
        past_m = 0.0 if gap_m else rng.uniform(0.1, min(half_size_m, 1.5))
        x, y, z = place + direction * (half_size_m + gap_m - past_m)
        return (_rounded(x), _rounded(y), _rounded(z))

    match rng.choice(["pillar", "wall", "overhang", "boulder"], p=[0.4, 0.3, 0.15, 0.15]):
        case "pillar":
            radius = _rounded(rng.uniform(0.3, 1.2))
            return Cylinder(centre(side, radius), radius, _rounded(rng.uniform(8, 24)))
        case "wall":
            width, depth, height = map(_rounded, rng.uniform((3, 0.2, 4), (10, 0.8, 12)))
            return Box(centre(side, width / 2), (width, depth, height), facing)
        case "overhang":
            width, depth, height = map(_rounded, rng.uniform((6, 1, 2), (14, 4, 6)))
            return Box(centre(up, height / 2), (width, depth, height), facing)
        case _:
            radius = _rounded(rng.uniform(0.8, 3))
            return Sphere(centre(side * 0.6 - up * 0.8, radius), radius)


def _rounded(metres: float) -> float:
    return round(min(max(float(metres), -MAX_COORDINATE_M), MAX_COORDINATE_M), 2)
