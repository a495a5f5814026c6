"""What a drone learns about the scenery by touching it, and by flying past it.

A contact shows one point of a surface, and its normal. While the race goes on, the surface is taken
to end a little past the contacts on it, so that recovery tries the nearest way round. For the next
race it is taken to be large, and to end only where the drone is known to have flown.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from policies.control.start_area import START_AREA_M
from tracks.base.arrays import Array
from tracks.base.vectors import as_vec
from tracks.boxes import gaps_between
from tracks.courses import pack
from tracks.distance import FRAMES, OBSTACLES, PLANES, nearest_surface
from tracks.obstacles import MAX_OBSTACLES, Box
from tracks.scenery import pack_obstacles
from tracks.shapes import axes_of
from tracks.space import MAX_COORDINATE_M, Orientation
from tracks.track import Track, waypoints

_KNOWN_WITHIN_M = {FRAMES | PLANES: 0.35, OBSTACLES: 0.05}
"""A contact this near to a known solid was with that solid. ADRL's frames may differ from ours."""
_SAME_FACE_COSINE = 0.95
_SAME_FACE_M = 0.3
_FELT_M = np.array([[0.0, -1.0, -1.0], [0.5, 1.0, 1.0]])
_FEARED_M = np.array([[0.0, -5.0, -5.0], [3.0, 5.0, 5.0]])
"""A face's solid reaches this far beyond its contacts: into the surface, and along it."""
_SPARE_M = 0.25
_LEAST_HALF_SIZE_M = 0.02
_THROUGH_GATE_M = np.linspace(-1.5, 1.5, 7)
_CORRIDOR_SPARE_M = 1.5
_FARTHEST_WAY_M = 7.0
"""A way round a solid that no flight has cut back lies about this far from the leg."""


class Contact(NamedTuple):
    """One drone touched this point of a surface, whose unit normal is this, in world axes."""

    drone: int
    point: Array
    normal: Array


class _Face:
    """Contacts that lie in one plane. Its X axis leads into the solid, and its Y axis is level."""

    def __init__(self, contact: Contact) -> None:
        self.origin = np.array(contact.point, float)
        self.orientation = _facing(-contact.normal)
        self.axes = np.concatenate(axes_of([self.orientation]))
        self.bounds = np.zeros((2, 3))

    def local(self, points: Array) -> Array:
        """Return world points in the face's own axes."""
        return np.asarray((points - self.origin) @ self.axes.T)

    def takes_in(self, contact: Contact) -> bool:
        """Grow to hold a contact if it lies on this face, and return whether it does."""
        point = self.local(contact.point)
        low, high = self.bounds + _FEARED_M
        is_flush = (
            -contact.normal @ self.axes[0] > _SAME_FACE_COSINE and abs(point[0]) < _SAME_FACE_M
        )
        if not (is_flush and (low < point)[1:].all() and (point < high)[1:].all()):
            return False
        self.bounds = np.array(
            [np.minimum(self.bounds[0], point), np.maximum(self.bounds[1], point)]
        )
        return True

    def box(self, bounds: Array) -> Box:
        """Return the obstacle between two corners in the face's own axes."""
        x, y, z = (self.origin + bounds.mean(axis=0) @ self.axes).round(3).tolist()
        depth, width, height = (bounds[1] - bounds[0]).round(3).tolist()
        return Box((x, y, z), (depth, width, height), self.orientation)

    def carved(self, free: Array, radius_m: float) -> tuple[Array, list[int]]:
        """Return the large solid's bounds, cut back to clear the free points, and those beside it.

        The nearest point that is in the way cuts first, and takes off as little as it can.
        """
        bounds = self.bounds + _FEARED_M
        points = self.local(free)
        room = np.array([[-1], [1]]) * (radius_m + _SPARE_M)
        least = self.bounds + np.array([[-1], [1]]) * _LEAST_HALF_SIZE_M
        is_open = points[:, 0] > bounds[0, 0] - 0.9 * radius_m  # Contacts were in front of it.
        cutters: list[int] = []
        while True:
            low, high = bounds + room
            is_open &= ((low + 1e-6 < points) & (points < high - 1e-6)).all(axis=1)
            if not is_open.any():
                return bounds, cutters
            index = int(np.where(is_open, np.linalg.norm(points, axis=1), np.inf).argmin())
            is_open[index] = False
            cuts = np.clip(points[index] - room, [bounds[0], least[1]], [least[0], bounds[1]])
            cuts[0, 0] = bounds[0, 0]
            left_over = np.abs(cuts - (points[index] - room))
            lost = np.abs(cuts - bounds) / (bounds[1] - bounds[0])
            side = np.unravel_index((lost + 10 * left_over).argmin(), bounds.shape)
            bounds[side] = cuts[side]
            if side[1] > 0:
                cutters.append(index)


class Discoveries:
    """What one drone has found out about one track, in any number of races.

    Attributes:
        has_news: Whether it touched something unknown in the last race that has ended.
    """

    def __init__(self, track: Track, radius_m: float) -> None:
        self.has_news = False
        self._track = track
        self._radius_m = radius_m
        self._known = pack([track])
        self._faces: list[_Face] = []
        self._faces_of_race: list[_Face] = []
        gates = self._known.gates
        through = gates["centre"] + _THROUGH_GATE_M[:, None, None] * gates["normal"]
        self._free = [np.array([track.start.position]), through.reshape(-1, 3)]

    def touch(self, contact: Contact) -> bool:
        """Take in a contact, and return whether it was with something unknown."""
        if self._is_explained(contact.point):
            return False
        if not any(face.takes_in(contact) for face in self._faces_of_race):
            self._faces_of_race.append(_Face(contact))
        return True

    def felt(self) -> list[Box]:
        """Return a small obstacle for each surface that the drone has touched in this race."""
        return [face.box(face.bounds + _FELT_M) for face in self._faces_of_race]

    def end_race(self, path: Array) -> None:
        """Take in the (steps, 3) positions that were flown."""
        self.has_news = bool(self._faces_of_race)
        self._faces += self._faces_of_race
        self._faces_of_race = []
        self._free.append(path)

    def track(self) -> Track:
        """Return the track with the obstacles that are believed to be there.

        Its corridor is wide enough for the ways by which the drone got round them.
        """
        free = np.concatenate(self._free)
        obstacles = list(self._track.obstacles)
        corridor_m = self._track.corridor_m
        corners = np.array(waypoints(self._track.start, self._track.passes))
        for face in self._faces[: MAX_OBSTACLES - len(obstacles)]:
            bounds, cutters = face.carved(free, self._radius_m)
            obstacles.append(face.box(bounds))
            box = pack_obstacles(obstacles[-1:])
            if gaps_between(box, corners[:-1], corners[1:], 1.0).min() < self._radius_m:
                astray_m = _from_legs_m(corners, free[cutters]).min(initial=_FARTHEST_WAY_M)
                corridor_m = max(corridor_m, round(astray_m + _CORRIDOR_SPARE_M, 1))
        return replace(self._track, obstacles=tuple(obstacles), corridor_m=corridor_m)

    def guesses(self) -> tuple[Track, Track]:
        """Return `track`, and then the same with more room, for when no line fits the first."""
        track = self.track()
        return track, replace(track, corridor_m=min(2 * track.corridor_m, MAX_COORDINATE_M))

    def _is_explained(self, point: Array) -> bool:
        """Round the pad stand the start box and a parked drone, which are not scenery."""
        gates, rows, scenery = (part.view(np.recarray) for part in self._known)
        if math.dist(point, self._track.start.position) < START_AREA_M:
            return True
        gaps = np.linalg.norm(gates["centre"] - point, axis=1) - gates["bounding_radius"]
        near = gates[gaps < 1]
        return any(
            nearest_surface(
                near, scenery, rows[0], range(len(near)), as_vec(point), 1.0, kinds
            ).distance
            < within_m
            for kinds, within_m in _KNOWN_WITHIN_M.items()
        )


def _facing(direction: Array) -> Orientation:
    """Return the orientation without roll whose X axis lies along a unit vector."""
    north, east, down = direction.tolist()
    yaw = math.atan2(east, north) / 2
    pitch = math.atan2(-down, math.hypot(north, east)) / 2
    return (
        math.cos(yaw) * math.cos(pitch),
        -math.sin(yaw) * math.sin(pitch),
        math.cos(yaw) * math.sin(pitch),
        math.sin(yaw) * math.cos(pitch),
    )


def _from_legs_m(corners: Array, points: Array) -> Array:
    """Return each point's distance from the nearest straight leg between the corners."""
    legs = np.diff(corners, axis=0)
    offsets = points[:, None] - corners[:-1]
    shares = (np.vecdot(offsets, legs) / (np.vecdot(legs, legs) + 1e-9)).clip(0, 1)
    return np.asarray(np.linalg.norm(offsets - shares[..., None] * legs, axis=2).min(axis=1))
