"""A quadrotor in numbers. The defaults are ADRL's, from AirSim 1.6's source."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr

from tracks.base.arrays import Record
from tracks.base.errors import BadValueError, InputError
from tracks.base.jit import f32, inlined
from tracks.base.jsonfile import read_json
from tracks.base.values import checked_number, checked_vector, describe
from tracks.base.vectors import Quat, Vec, as_vec, rotate, unrotate
from tracks.track import DEFAULT_DRONE_RADIUS_M

GRAVITY = 9.80665
YAW_ARM_M = 0.05556217 / 4.179445
"""A rotor's torque about its own axis is its thrust times this."""

_SEA_LEVEL_DENSITY = 1.225
_ROTOR_THRUST_N = 4.179445
_DRAG_AREA_M2 = (0.005383092, 0.005838092, 0.1099301)
_DRAG_THRESHOLD_M_S = 0.1
_RANGES = {
    "mass": (0.1, 10),
    "thrust_scale": (0.1, 10),
    "drag_scale": (0, 10),
    "arm": (0.02, 1),
    "rotor_lag": (0.001, 0.1),
    "radius": (0.02, 1),
}
_MAX_THRUST_TO_WEIGHT = 20
_INERTIA_RANGE = (1e-5, 10)
_MAX_WIND_M_S = 50

PARAMETERS = np.dtype(
    (
        np.record,
        [
            ("mass", "f4"),  # kg
            ("weight", "f4"),  # N
            ("max_thrust", "f4"),  # N, of the four rotors together, at the origin's height
            ("inertia", "f4", 3),  # kg m², about body x, y and z
            ("arm", "f4"),  # m, each rotor's offset along body x and along body y
            ("rotor_lag", "f4"),  # s, the time constant of the rotors' response
            ("drag", "f4", 3),  # N for each (m/s)² along body x, y and z, at the origin's height
            ("radius", "f4"),  # m, of the sphere that stands for the drone in contacts
        ],
    )
)
"""This record is how kernels and controllers get a drone's parameters."""


def air_density(z: float) -> float:
    """Return the standard atmosphere's density in kg/m³. The origin is 122 m above the sea."""
    height = 122 - z
    kelvin = 288.15 - 0.0065 * 6378137 * height / (6378137 + height)
    return float(101325 * (kelvin / 288.15) ** 5.255877 / (287.053 * kelvin))


# msgspec reads the file and writes the methods. The decorator lets `dataclasses.replace` work.
@dataclass(init=False, repr=False, eq=False, match_args=False)
class Drone(Struct, frozen=True, forbid_unknown_fields=True):
    """A quadrotor, and the wind that it flies in. A wrong value raises `InputError`.

    Attributes:
        mass: The mass in kg.
        thrust_scale: The rotors' thrust, as a multiple of ADRL's 16.5 N.
        drag_scale: The drag, as a multiple of ADRL's.
        wind: The air's velocity north, east and down, in m/s.
        thrust_to_weight: The rotors' thrust as a multiple of the weight, in place of
            `thrust_scale`.
        inertia: The moments of inertia about body x, y and z, in kg m².
        arm: Each rotor's offset along body x and along body y, in metres.
        rotor_lag: The time constant of the rotors' response, in seconds.
        radius: The radius in metres of the sphere that stands for the drone in contacts.
    """

    mass: float = 1.0
    thrust_scale: float = 1.0
    drag_scale: float = 1.0
    wind: tuple[float, float, float] = (0.0, 0.0, 0.0)
    thrust_to_weight: float | None = None
    inertia: tuple[float, float, float] = (0.006721187, 0.008040687, 0.01427888)
    arm: float = 0.1608668
    rotor_lag: float = 0.005
    radius: float = DEFAULT_DRONE_RADIUS_M

    def __post_init__(self) -> None:
        for field, (least, most) in _RANGES.items():
            number = checked_number(f"A drone's {field}", getattr(self, field), least, most)
            force_setattr(self, field, number)
        force_setattr(self, "wind", checked_vector("The wind", self.wind, 3, _MAX_WIND_M_S))
        moments = checked_vector("A drone's inertia", self.inertia, 3, _INERTIA_RANGE[1])
        for moment in moments:
            checked_number("Each moment of a drone's inertia", moment, *_INERTIA_RANGE)
        force_setattr(self, "inertia", moments)
        if self.thrust_to_weight is not None:
            name = "A drone's thrust_to_weight"
            ratio = checked_number(name, self.thrust_to_weight, 0, _MAX_THRUST_TO_WEIGHT)
            force_setattr(self, "thrust_to_weight", ratio)
            if self.thrust_scale != 1:
                raise BadValueError("Give a drone thrust_to_weight or thrust_scale, but not both.")
        if self.max_thrust <= self.weight:
            raise BadValueError(
                f"{self.max_thrust:.1f} N of thrust cannot lift this drone's {self.weight:.1f} N. "
                "Lower its mass, or raise its thrust_scale or thrust_to_weight."
            )

    @property
    def weight(self) -> float:
        """The weight in newtons."""
        return self.mass * GRAVITY

    @property
    def max_thrust(self) -> float:
        """The thrust in newtons of the four rotors together, at the origin's height."""
        if self.thrust_to_weight is not None:
            return self.thrust_to_weight * self.weight
        return self.thrust_scale * 4 * _ROTOR_THRUST_N * air_density(0) / _SEA_LEVEL_DENSITY

    @property
    def drag(self) -> tuple[float, ...]:
        """The drag along body x, y and z in newtons for each (m/s)², at the origin's height."""
        return tuple(self.drag_scale * air_density(0) * area for area in _DRAG_AREA_M2)

    @classmethod
    def with_parameters(cls, record: Record) -> "Drone":
        """Return the drone that has these `PARAMETERS`, in still air."""
        return cls(
            mass=record["mass"],
            thrust_to_weight=record["max_thrust"] / record["weight"],
            drag_scale=record["drag"][0] / ADRL_DRONE.drag[0],
            **{name: record[name] for name in ("inertia", "arm", "rotor_lag", "radius")},
        )

    def parameters(self) -> Record:
        """Return a new `PARAMETERS` record of this drone."""
        values = tuple(getattr(self, name) for name in PARAMETERS.names or ())
        return np.array([values], PARAMETERS)[0]


ADRL_DRONE = Drone()


def load_drone(path: str | Path | None) -> Drone:
    """Return the drone in a drone file, or without a path ADRL's own."""
    if path is None:
        return ADRL_DRONE
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a drone file, not {describe(path)}.")
    return read_json(Path(path), Drone, "drone")


@inlined
def quadratic_drag(coefficient: float, velocity: float, speed: float) -> float:
    """Return the force against a velocity whose magnitude is `speed`.

    It is plain arithmetic, so that vectors and a solver's symbols can go through it too.
    """
    return velocity * (speed * -coefficient)


@inlined
def _axis_drag(coefficient: float, airspeed: float) -> float:
    speed = abs(airspeed) if abs(airspeed) > f32(_DRAG_THRESHOLD_M_S) else f32(0)
    return quadratic_drag(coefficient, airspeed, speed)


@inlined
def body_drag(drag: Vec, airspeed: Vec) -> Vec:
    """Return the drag in body axes. As in AirSim, it is quadratic on each axis by itself."""
    return Vec(
        _axis_drag(drag.x, airspeed.x),
        _axis_drag(drag.y, airspeed.y),
        _axis_drag(drag.z, airspeed.z),
    )


@inlined
def drag_force(drone: Record, quat: Quat, vel: Vec) -> Vec:
    """Return the drag that a controller may expect in still air, in world axes."""
    return rotate(quat, body_drag(as_vec(drone.drag), unrotate(quat, vel)))
