"""Gates and tracks. World axes are north, east, down, in metres; quaternions are w, x, y, z."""

import math
from dataclasses import dataclass
from functools import cached_property

Point = tuple[float, float, float]
Orientation = tuple[float, float, float, float]

# ADRL's gate at scale 1, from its Python client.
OPENING_M = 1.6
DEPTH_M = 0.2
OUTER_RATIO = 4 / 3

DRONE_RADIUS_M = 0.3
"""For contact the drone is a sphere of this radius."""
PAD_RADIUS_M = 1.0
"""Coming down this near the start is a landing, not a contact."""
PAD_OVER_FLOOR_M = 0.48
"""As on Soccer_Field_Easy."""


@dataclass(frozen=True)
class Gate:
    """A rectangular opening, flown along its local +Y. Local X is its width and Z its height."""

    position: Point
    orientation_wxyz: Orientation = (1.0, 0.0, 0.0, 0.0)
    width: float = OPENING_M
    height: float = OPENING_M
    depth: float = DEPTH_M


@dataclass(frozen=True)
class Start:
    """Where the drone rests on its pad. A yaw of 0 points its nose north, 90 east."""

    position: Point
    yaw_deg: float = 0.0


@dataclass(frozen=True)
class Track:
    """One lap. As z points down, `floor_z` is greater than `ceiling_z`; either may be absent."""

    name: str
    start: Start
    gates: tuple[Gate, ...]
    floor_z: float | None = None
    ceiling_z: float | None = None
    source: str = ""

    @cached_property
    def length_m(self) -> float:
        """Straight lines from the start through every gate's centre."""
        points = [self.start.position, *(gate.position for gate in self.gates)]
        return sum(map(math.dist, points, points[1:]))

    def summary(self) -> dict[str, object]:
        return {"name": self.name, "gates": len(self.gates), "length_m": round(self.length_m, 1)}


def upright(north: float, east: float) -> Orientation:
    """The orientation of an upright gate that is flown in the given horizontal direction."""
    half_turn = math.atan2(-north, east) / 2
    return (math.cos(half_turn), 0.0, 0.0, math.sin(half_turn))
