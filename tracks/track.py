"""Gates and tracks. World axes are north, east, down, in metres; quaternions are w, x, y, z."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Integral

from tracks.base.errors import BadValueError
from tracks.base.values import checked_number, checked_vector, describe
from tracks.obstacles import Obstacle, checked_obstacles
from tracks.repeats import SAME_PLACE_M, dot, first_entries, may_repeat
from tracks.space import MAX_COORDINATE_M, Orientation, Point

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
PADS_APART_M = 1.5
"""The second drone's pad is this far to the right of the first's."""

MAX_GATES = 10_000
"""This bounds the passes of all laps together."""
MAX_GATE_SIZE_M = 100
FROM_SIMULATOR = "Read from the simulator."
"""This is the `source` of a track whose gates a running simulator gave."""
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
        heading_deg: In place of a quaternion, the direction in which an upright gate is flown: 0 is
            north, and 90 is east. It is stored as `orientation_wxyz`.
    """

    position: Point
    orientation_wxyz: Orientation = _UNORIENTED
    width: float = OPENING_M
    height: float = OPENING_M
    depth: float = DEPTH_M
    _: KW_ONLY
    heading_deg: InitVar[float | None] = None

    def __post_init__(self, heading_deg: float | None) -> None:
        position = checked_vector("A gate's position", self.position, 3, MAX_COORDINATE_M)
        _store(self, "position", position)
        _store(self, "orientation_wxyz", _checked_orientation(self.orientation_wxyz, heading_deg))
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


def _checked_orientation(given: object, heading_deg: object) -> tuple[float, ...]:
    if given is None or isinstance(given, _Unoriented):
        if heading_deg is None:
            return _UNORIENTED
        angle = checked_number("A gate's heading_deg", heading_deg, -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
        return upright(math.cos(math.radians(angle)), math.sin(math.radians(angle)))
    if heading_deg is not None:
        raise BadValueError("Give a gate either heading_deg or orientation_wxyz, not both.")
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

    def beside(self) -> "Start":
        """Return the second drone's start, which is to the right of this one."""
        north, east, down = self.position
        yaw = math.radians(self.yaw_deg)
        position = (north - PADS_APART_M * math.sin(yaw), east + PADS_APART_M * math.cos(yaw), down)
        return Start(position, self.yaw_deg)


@dataclass(frozen=True)
class Track:
    """A track is a start and the gates to fly. A wrong value raises `InputError`, as in a file.

    Attributes:
        name: What results and messages call the track.
        start: Where the drone rests before the race.
        gates: The gates of one lap, in the order in which they are flown. A gate may be listed
            again, in either direction. Entries within 5 cm of each other in one plane are one
            frame, and the later ones take the first one's place and size.
        floor_z: The z of a solid floor in metres, or None for no floor.
        ceiling_z: The same for a ceiling. As z points down, it is less than `floor_z`.
        source: A note on where the track comes from.
        laps: How many times the list of gates is flown.
        corridor_m: How far a racing line may stray from the straight legs, in metres.
        obstacles: The solid `Box`es, `Cylinder`s and `Sphere`s that stand on it.
    """

    name: str
    start: Start
    gates: tuple[Gate, ...]
    floor_z: float | None = None
    ceiling_z: float | None = None
    source: str = ""
    laps: int = 1
    corridor_m: float = 4.0
    obstacles: tuple[Obstacle, ...] = ()

    def __post_init__(self) -> None:
        for field, kind in (("name", str), ("start", Start), ("source", str)):
            if not isinstance(value := getattr(self, field), kind):
                raise BadValueError(
                    f"A track's {field} must be a {kind.__name__}, not {describe(value)}."
                )
        for field in ("floor_z", "ceiling_z"):
            if (z := getattr(self, field)) is not None:
                _store(self, field, checked_number(field, z, -MAX_COORDINATE_M, MAX_COORDINATE_M))
        gates = _checked_gates(self.gates)
        _store(self, "laps", _checked_laps(self.laps, len(gates)))
        _store(self, "corridor_m", _checked_corridor(self.corridor_m))
        _store(self, "obstacles", checked_obstacles(self.obstacles))
        _store(self, "gates", _placed(self.start, gates, self.laps))
        heights = [z for _, _, z in waypoints(self.start, self.gates)]
        if self.floor_z is not None and max(heights) > self.floor_z:
            culprit = _waypoint_name(heights.index(max(heights)))
            raise BadValueError(f"{culprit} is under `floor_z` (z points down).")
        if self.ceiling_z is not None and min(heights) < self.ceiling_z:
            culprit = _waypoint_name(heights.index(min(heights)))
            raise BadValueError(f"{culprit} is over `ceiling_z` (z points down).")

    @cached_property
    def passes(self) -> tuple[Gate, ...]:
        """The gate of every pass of every lap, in the order of flight."""
        return self.gates * self.laps

    @cached_property
    def first_entries(self) -> tuple[int, ...]:
        """For each of `gates`, the index of the first entry that uses the same frame."""
        return tuple(_first_entries(self.gates))

    @cached_property
    def frames(self) -> dict[int, Gate]:
        """Each solid frame once, under the index of its first entry in `gates`."""
        return {index: self.gates[index] for index in self.first_entries}

    @cached_property
    def length_m(self) -> float:
        """The length in metres of straight legs from the start through the gates of every lap."""
        return sum(math.dist(*leg) for leg in pairwise(waypoints(self.start, self.passes)))

    def gates_on(self, frames: Mapping[int, Gate]) -> tuple[Gate, ...]:
        """Return `gates` as they are if these stand in place of `self.frames`, key for key."""
        return tuple(
            frames[first] if gate == self.gates[first] else _turned_round(frames[first])
            for first, gate in zip(self.first_entries, self.gates, strict=True)
        )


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
    for gate in gates:
        if not isinstance(gate, Gate):
            raise BadValueError(f"A track's gates must each be a Gate, not {describe(gate)}.")
    return gates


def _checked_laps(given: object, gates: int) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or int(given) < 1:
        raise BadValueError(f"laps must be a whole number from 1, not {describe(given)}.")
    if int(given) * gates > MAX_GATES:
        raise BadValueError(
            f"laps must be at most {MAX_GATES // gates} for this list of gates, as a race has at "
            f"most {MAX_GATES} passes."
        )
    return int(given)


def _checked_corridor(given: object) -> float:
    corridor_m = checked_number("corridor_m", given, 0, MAX_COORDINATE_M)
    if corridor_m == 0:
        raise BadValueError("corridor_m must be more than 0.")
    return corridor_m


def _normal(gate: Gate) -> Point:
    """Return the unit vector along which the gate is flown."""
    w, x, y, z = gate.orientation_wxyz
    scale = 2 / (w * w + x * x + y * y + z * z)
    return (scale * (x * y - w * z), 1 - scale * (x * x + z * z), scale * (y * z + w * x))


def _is_oriented(gate: Gate) -> bool:
    return not isinstance(gate.orientation_wxyz, _Unoriented)


def _first_entries(gates: Sequence[Gate]) -> list[int]:
    centres = [gate.position for gate in gates]
    if not may_repeat(centres):
        return list(range(len(gates)))
    normals = [_normal(gate) if _is_oriented(gate) else None for gate in gates]
    return first_entries(centres, normals)


def _placed(start: Start, gates: tuple[Gate, ...], laps: int) -> tuple[Gate, ...]:
    """Return the gates, each with an orientation, and all entries of one frame on that frame."""
    firsts = _first_entries(gates)
    points = waypoints(start, [gates[first] for first in firsts] * min(laps, 2))
    planes: dict[int, Orientation] = {}
    for first, gate in zip(firsts, gates, strict=True):
        if _is_oriented(gate):
            planes.setdefault(first, gate.orientation_wxyz)
    placed: list[Gate] = []
    for index, (first, gate) in enumerate(zip(firsts, gates, strict=True)):
        legs = points[index : index + 3]
        if first != index:
            _note_other_size(gates, first, index)
            placed.append(_facing(placed[first], _direction(gate, legs)))
        elif _is_oriented(gate):
            placed.append(gate)
        elif first in planes:
            frame = replace(gate, orientation_wxyz=planes[first])
            placed.append(_facing(frame, _direction(gate, legs)))
        else:
            placed.append(replace(gate, orientation_wxyz=upright(*bisector(legs))))
    return tuple(placed)


def _direction(gate: Gate, points: Sequence[Point]) -> Point:
    """Return the way through an entry: its own, or else that of the course at `points[1]`."""
    if _is_oriented(gate):
        return _normal(gate)
    north, east = bisector(points)
    # The descent decides for a frame that lies flat.
    return (north, east, 1e-3 * (points[1][2] - points[0][2]))


def _facing(frame: Gate, direction: Point) -> Gate:
    """Return the frame as it is, or turned round if that is nearer the direction."""
    return frame if dot(_normal(frame), direction) >= -1e-9 else _turned_round(frame)


def _turned_round(frame: Gate) -> Gate:
    """Return the gate that flies the same frame the other way. It is turned about its Z."""
    w, x, y, z = frame.orientation_wxyz
    return replace(frame, orientation_wxyz=(-z, y, -x, w))


def _note_other_size(gates: Sequence[Gate], first: int, index: int) -> None:
    """Warn if an entry gives its frame a size of its own, which is lost."""
    frame = gates[first]
    entry = gates[index]
    opening = sorted((entry.width, entry.height))
    is_other = math.dist(opening, sorted((frame.width, frame.height))) > SAME_PLACE_M
    if is_other and opening != [OPENING_M, OPENING_M]:
        warnings.warn(
            f"Gate {index + 1} is gate {first + 1} again, so it has that gate's opening of "
            f"{frame.width:g} by {frame.height:g} m, not {entry.width:g} by {entry.height:g} m.",
            stacklevel=2,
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
