"""Gates and tracks. World axes are north, east, down, in metres; quaternions are w, x, y, z."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from tracks.base.errors import BadValueError
from tracks.base.values import checked_number, checked_vector, describe

Point = tuple[float, float, float]
Orientation = tuple[float, float, float, float]

# These are the sizes of ADRL's gate at scale 1, from its Python client.
OPENING_M = 1.6
DEPTH_M = 0.2
OUTER_RATIO = 4 / 3

DEFAULT_DRONE_RADIUS_M = 0.3
"""For contact, ADRL's drone is a sphere of this radius. Every opening must let it through."""
PAD_RADIUS_M = 1.0
"""Coming down this near the start is a landing, not a contact."""
PAD_OVER_FLOOR_M = 0.48
"""A drone on its pad is this far above the floor, as on Soccer_Field_Easy."""

MAX_GATES = 10_000
MAX_COORDINATE_M = 10_000
"""float32 resolves a millimetre up to this far from the origin."""
MAX_GATE_SIZE_M = 100
_MAX_MAGNITUDE = 10_000
"""This bounds an angle in degrees, and each part of a quaternion that is not normalised."""


class _Unoriented(tuple[float, float, float, float]):
    """This marks a gate that was given no orientation. It faces east until a `Track` turns it."""


_UNORIENTED = _Unoriented((1.0, 0.0, 0.0, 0.0))
_store = object.__setattr__


@dataclass(frozen=True)
class Gate:
    """A gate is a rectangular opening in a solid frame, and is flown along its local +Y.

    Attributes:
        position: The centre of the opening, north, east and down, in metres.
        orientation_wxyz: The quaternion that turns the gate's axes into the world's. Without one, a
            `Track` stands the gate upright, on the bisector of the legs in and out.
        width: The opening's size along local X, in metres.
        height: The opening's size along local Z, in metres.
        depth: The frame's size along local Y, in metres.
    """

    position: Point
    orientation_wxyz: Orientation = _UNORIENTED
    width: float = OPENING_M
    height: float = OPENING_M
    depth: float = DEPTH_M

    def __post_init__(self) -> None:
        position = checked_vector("A gate's position", self.position, 3, MAX_COORDINATE_M)
        _store(self, "position", position)
        _store(self, "orientation_wxyz", _checked_orientation(self.orientation_wxyz))
        _store(self, "width", checked_number("A gate's width", self.width, 0, MAX_GATE_SIZE_M))
        _store(self, "height", checked_number("A gate's height", self.height, 0, MAX_GATE_SIZE_M))
        _store(self, "depth", checked_number("A gate's depth", self.depth, 0, MAX_GATE_SIZE_M))
        if min(self.width, self.height) <= 2 * DEFAULT_DRONE_RADIUS_M:
            raise BadValueError(
                f"An opening of {self.width:g} by {self.height:g} m is too small for the "
                f"{2 * DEFAULT_DRONE_RADIUS_M} m drone."
            )
        if self.depth == 0:
            raise BadValueError("A gate's depth must be more than 0.")


def _checked_orientation(given: object) -> tuple[float, ...]:
    if given is None or isinstance(given, _Unoriented):
        return _UNORIENTED
    orientation = checked_vector("A gate's orientation_wxyz", given, 4, _MAX_MAGNITUDE)
    if math.hypot(*orientation) < 1e-6:
        raise BadValueError(
            "A zero quaternion is no orientation; leave it out for an upright gate."
        )
    return orientation


@dataclass(frozen=True)
class Start:
    """The start is where the drone rests on its pad.

    Attributes:
        position: The drone's centre, north, east and down, in metres.
        yaw_deg: The direction of its nose, in degrees: 0 is north, and 90 is east.
    """

    position: Point
    yaw_deg: float = 0.0

    def __post_init__(self) -> None:
        position = checked_vector("The start's position", self.position, 3, MAX_COORDINATE_M)
        yaw = checked_number("The start's yaw_deg", self.yaw_deg, -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
        _store(self, "position", position)
        _store(self, "yaw_deg", yaw)


@dataclass(frozen=True)
class Track:
    """A track is one lap through its gates. A wrong value raises `InputError`, as in a file.

    Attributes:
        name: What results and messages call the track.
        start: Where the drone rests before the race.
        gates: The gates, in the order in which they are flown.
        floor_z: The z of a solid floor in metres, or None for no floor.
        ceiling_z: The same for a ceiling. As z points down, it is less than `floor_z`.
        source: A note on where the track comes from.
    """

    name: str
    start: Start
    gates: tuple[Gate, ...]
    floor_z: float | None = None
    ceiling_z: float | None = None
    source: str = ""

    def __post_init__(self) -> None:
        for field, kind in (("name", str), ("start", Start), ("source", str)):
            if not isinstance(value := getattr(self, field), kind):
                raise BadValueError(
                    f"A track's {field} must be a {kind.__name__}, not {describe(value)}."
                )
        for field in ("floor_z", "ceiling_z"):
            if (z := getattr(self, field)) is not None:
                _store(self, field, checked_number(field, z, -MAX_COORDINATE_M, MAX_COORDINATE_M))
        _store(self, "gates", _oriented(self.start, _checked_gates(self.gates)))
        heights = [z for _, _, z in waypoints(self.start, self.gates)]
        if self.floor_z is not None and max(heights) > self.floor_z:
            culprit = _waypoint_name(heights.index(max(heights)))
            raise BadValueError(f"{culprit} is under `floor_z` (z points down).")
        if self.ceiling_z is not None and min(heights) < self.ceiling_z:
            culprit = _waypoint_name(heights.index(min(heights)))
            raise BadValueError(f"{culprit} is over `ceiling_z` (z points down).")

    @cached_property
    def length_m(self) -> float:
        """The length in metres of straight legs from the start through every gate's centre."""
        return sum(math.dist(*leg) for leg in pairwise(waypoints(self.start, self.gates)))


def waypoints(start: Start, gates: Iterable[Gate]) -> list[Point]:
    """Return the start's position, and then each gate's centre."""
    return [start.position, *(gate.position for gate in gates)]


def _waypoint_name(waypoint: int) -> str:
    return f"Gate {waypoint}" if waypoint else "The start"


def _checked_gates(given: object) -> tuple[Gate, ...]:
    if not isinstance(given, Iterable) or isinstance(given, set | frozenset):
        raise BadValueError(f"A track's gates must be a list of Gates, not {describe(given)}.")
    gates = tuple(given)
    if not 1 <= len(gates) <= MAX_GATES:
        raise BadValueError(f"A track needs from 1 to {MAX_GATES} gates, not {len(gates)}.")
    numbers: dict[Point, int] = {}
    for number, gate in enumerate(gates, 1):
        if not isinstance(gate, Gate):
            raise BadValueError(f"A track's gates must each be a Gate, not {describe(gate)}.")
        if (twin := numbers.setdefault(gate.position, number)) != number:
            raise BadValueError(
                f"Gates {twin} and {number} stand in one place; a track is one lap."
            )
    return gates


def _oriented(start: Start, gates: tuple[Gate, ...]) -> tuple[Gate, ...]:
    points = waypoints(start, gates)
    return tuple(
        replace(gate, orientation_wxyz=upright(*bisector(points[index : index + 3])))
        if isinstance(gate.orientation_wxyz, _Unoriented)
        else gate
        for index, gate in enumerate(gates)
    )


def bisector(points: Sequence[Point]) -> tuple[float, float]:
    """Return the north and east parts of the direction between the legs at `points[1]`.

    It is not normalised. Where the course ends or turns straight back, it is that of the leg in.
    """
    legs = [complex(to[0] - at[0], to[1] - at[1]) for at, to in pairwise(points)]
    directions = [leg / max(abs(leg), 1e-9) for leg in legs]
    between = sum(directions) if abs(sum(directions)) > 1e-6 else directions[0]
    return between.real, between.imag


def upright(north: float, east: float) -> Orientation:
    """Return the orientation of an upright gate that is flown in this horizontal direction."""
    half_turn = math.atan2(-north, east) / 2
    return (math.cos(half_turn), 0.0, 0.0, math.sin(half_turn))
