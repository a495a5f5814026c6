"""ADRL's structs, under their wire names. As in ADRL, a missing key keeps its default."""

import math
from collections.abc import Iterable

from msgspec import Struct

from tracks.space import Orientation, Point

NO_GATE_YET = 65535
"""`simGetLastGatePassed` answers this from a race's start until a gate is passed."""


class Vector(Struct, frozen=True):
    """This is ADRL's `Vector3r`."""

    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @classmethod
    def of(cls, xyz: Iterable[float]) -> "Vector":
        """Return the vector of any three numbers."""
        return cls(*map(float, xyz))

    @property
    def xyz(self) -> Point:
        """The tuple (x, y, z) holds the same vector."""
        return (self.x_val, self.y_val, self.z_val)


class Quaternion(Struct, frozen=True):
    """This is ADRL's `Quaternionr`."""

    w_val: float = 1.0
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @classmethod
    def of(cls, wxyz: Iterable[float]) -> "Quaternion":
        """Return the quaternion of any four numbers, in the order w, x, y, z."""
        return cls(*map(float, wxyz))

    @property
    def wxyz(self) -> Orientation:
        """The tuple (w, x, y, z) holds the same quaternion."""
        return (self.w_val, self.x_val, self.y_val, self.z_val)

    def unit_wxyz(self) -> Orientation:
        """Return (w, x, y, z) scaled to a length of one, or raise `ValueError` if it cannot be."""
        length = math.hypot(*self.wxyz)
        if not 0 < length < math.inf:
            raise ValueError("the quaternion is zero or not finite")
        return Quaternion.of(part / length for part in self.wxyz).wxyz


class Pose(Struct, frozen=True):
    """A pose is a position in metres and an orientation."""

    position: Vector = Vector()
    orientation: Quaternion = Quaternion()


class Kinematics(Pose, frozen=True):
    """This adds a pose's derivatives: linear ones in world axes, and angular ones in body axes."""

    linear_velocity: Vector = Vector()
    angular_velocity: Vector = Vector()
    linear_acceleration: Vector = Vector()
    angular_acceleration: Vector = Vector()


class Collision(Struct, frozen=True):
    """This describes a vehicle's last hit. `has_collided` lasts one frame, and the rest stay."""

    has_collided: bool = False
    penetration_depth: float = 0.0
    time_stamp: int = 0
    normal: Vector = Vector()
    impact_point: Vector = Vector()
    position: Vector = Vector()
    object_name: str = ""
    object_id: int = -1


class State(Struct, frozen=True):
    """This is the part of `getMultirotorState`'s answer that a racer needs."""

    kinematics_estimated: Kinematics
    timestamp: int
    """It counts nanoseconds of simulated time."""
