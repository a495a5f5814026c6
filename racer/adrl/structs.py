"""ADRL's structs, under their wire names. As in ADRL, a missing key keeps its default."""

from collections.abc import Iterable

from msgspec import Struct

from tracks.track import Orientation, Point

NO_GATE_YET = 65535
"""What `simGetLastGatePassed` says from a race's start until a gate is passed."""


class Vector(Struct, frozen=True):
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @classmethod
    def of(cls, xyz: Iterable[float]) -> "Vector":
        return cls(*map(float, xyz))

    @property
    def xyz(self) -> Point:
        return (self.x_val, self.y_val, self.z_val)


class Quaternion(Struct, frozen=True):
    w_val: float = 1.0
    x_val: float = 0.0
    y_val: float = 0.0
    z_val: float = 0.0

    @classmethod
    def of(cls, wxyz: Iterable[float]) -> "Quaternion":
        return cls(*map(float, wxyz))

    @property
    def wxyz(self) -> Orientation:
        return (self.w_val, self.x_val, self.y_val, self.z_val)


class Pose(Struct, frozen=True):
    position: Vector = Vector()
    orientation: Quaternion = Quaternion()


class Kinematics(Pose, frozen=True):
    linear_velocity: Vector = Vector()
    angular_velocity: Vector = Vector()
    linear_acceleration: Vector = Vector()
    angular_acceleration: Vector = Vector()


class Collision(Struct, frozen=True):
    """`has_collided` lasts one frame. The other fields keep the last hit."""

    has_collided: bool = False
    penetration_depth: float = 0.0
    time_stamp: int = 0
    normal: Vector = Vector()
    impact_point: Vector = Vector()
    position: Vector = Vector()
    object_name: str = ""
    object_id: int = -1


class State(Struct, frozen=True):
    """The part of `getMultirotorState` that a racer needs."""

    kinematics_estimated: Kinematics
    timestamp: int
    """Nanoseconds of simulated time."""
