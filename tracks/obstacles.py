"""The solid things that stand on a track. Each is placed by its centre, in world axes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from tracks.base.errors import BadValueError
from tracks.base.values import checked_number, checked_vector, describe
from tracks.space import MAX_COORDINATE_M, Orientation, Point

MAX_OBSTACLES = 50_000
_LEAST_SIZE_M = 0.001
_store = object.__setattr__


@dataclass(frozen=True)
class Box:
    """A box, such as a wall or a roof.

    Attributes:
        position: Its centre, north, east and down, in metres.
        size: Its whole length along each of its own axes, in metres.
        orientation_wxyz: The quaternion that turns its axes into the world's.
    """

    position: Point
    size: Point
    orientation_wxyz: Orientation = (1.0, 0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        _check_position(self)
        size = checked_vector("A box's size", self.size, 3, MAX_COORDINATE_M)
        _store(self, "size", tuple(_checked_length("Each of a box's sizes", part) for part in size))
        name = "A box's orientation_wxyz"
        orientation = checked_vector(name, self.orientation_wxyz, 4, MAX_COORDINATE_M)
        if math.hypot(*orientation) < 1e-6:
            raise BadValueError("A zero quaternion is no orientation; leave it out.")
        _store(self, "orientation_wxyz", orientation)


@dataclass(frozen=True)
class Cylinder:
    """An upright cylinder, such as a pillar or a tree.

    Attributes:
        position: Its centre, north, east and down, in metres. That is halfway up, not its foot.
        radius: Its radius in metres.
        height: Its whole height in metres.
    """

    position: Point
    radius: float
    height: float

    def __post_init__(self) -> None:
        _check_position(self)
        _store(self, "radius", _checked_length("A cylinder's radius", self.radius))
        _store(self, "height", _checked_length("A cylinder's height", self.height))


@dataclass(frozen=True)
class Sphere:
    """A sphere, such as a boulder or the crown of a tree.

    Attributes:
        position: Its centre, north, east and down, in metres.
        radius: Its radius in metres.
    """

    position: Point
    radius: float

    def __post_init__(self) -> None:
        _check_position(self)
        _store(self, "radius", _checked_length("A sphere's radius", self.radius))


Obstacle = Box | Cylinder | Sphere


def checked_obstacles(given: object) -> tuple[Obstacle, ...]:
    """Return a track's obstacles as a tuple, or raise `InputError`."""
    if not isinstance(given, Iterable) or isinstance(given, set | frozenset):
        raise BadValueError(f"A track's obstacles must be a list, not {describe(given)}.")
    obstacles = tuple(given)
    if len(obstacles) > MAX_OBSTACLES:
        raise BadValueError(f"A track has at most {MAX_OBSTACLES} obstacles, not {len(obstacles)}.")
    for obstacle in obstacles:
        if not isinstance(obstacle, Obstacle):
            raise BadValueError(
                f"An obstacle must be a Box, a Cylinder or a Sphere, not {describe(obstacle)}."
            )
    return obstacles


def _check_position(obstacle: Obstacle) -> None:
    position = checked_vector("An obstacle's position", obstacle.position, 3, MAX_COORDINATE_M)
    _store(obstacle, "position", position)


def _checked_length(name: str, given: object) -> float:
    return checked_number(name, given, _LEAST_SIZE_M, MAX_COORDINATE_M)
