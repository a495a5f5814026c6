"""ADRL's quadrotor in numbers (from AirSim 1.6's source), and the file that changes them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr

from tracks.base.arrays import Array
from tracks.base.errors import BadValueError, InputError
from tracks.base.jit import inlined
from tracks.base.jsonfile import read_json
from tracks.base.values import checked_number, checked_vector, describe
from tracks.base.vectors import Quat, Vec, rotate, times, unrotate, vec

TICK_S = 0.003
GRAVITY = 9.80665
MASS_KG = 1.0
INERTIA = (0.006721187, 0.008040687, 0.01427888)
ARM_M = 0.1608668
"""Each rotor's offset along body x and along body y."""
ROTOR_THRUST_N = 4.179445
ROTOR_TORQUE_NM = 0.05556217
ROTOR_LAG_S = 0.005
DRAG_AREA_M2 = (0.005383092, 0.005838092, 0.1099301)
SEA_LEVEL_DENSITY = 1.225
MIN_THROTTLE = 0.05
"""Below this the firmware does not control the body rates."""
FIRMWARE_RATE_KP = 0.25


def air_density(z: float) -> float:
    """The standard atmosphere in kg/m³, with the world's origin 122 m above the sea."""
    height = 122 - z
    kelvin = 288.15 - 0.0065 * 6378137 * height / (6378137 + height)
    return float(101325 * (kelvin / 288.15) ** 5.255877 / (287.053 * kelvin))


MAX_THRUST_N = 4 * ROTOR_THRUST_N * air_density(0) / SEA_LEVEL_DENSITY
WEIGHT_N = MASS_KG * GRAVITY

_DRAG_KG_PER_M = tuple(air_density(0) * area for area in DRAG_AREA_M2)


@inlined
def body_drag(airspeed: Vec) -> Vec:
    """In body axes, at the origin's height."""
    x, y, z = airspeed
    return times(vec(*_DRAG_KG_PER_M), Vec(x * abs(x), y * abs(y), z * abs(z))) * -1.0


@inlined
def drag_force(quat: Quat, vel: Vec) -> Vec:
    """What a controller may expect in still air, in world axes."""
    return rotate(quat, body_drag(unrotate(quat, vel)))


STATE = np.dtype([("pos", "f4", 3), ("vel", "f4", 3), ("quat", "f4", 4), ("rates", "f4", 3)])
"""World position and velocity, attitude, and body rates (forward, right, down) in rad/s."""


def at_rest(positions: Array, yaws: Array | float = 0.0) -> Array:
    """Level `STATE`s at (n, 3) positions, turned by so many radians."""
    states = np.zeros(len(positions), STATE)
    states["pos"] = positions
    states["quat"][:, 0], states["quat"][:, 3] = np.cos(yaws / 2), np.sin(yaws / 2)
    return states


_RANGES = {"mass": (0.1, 10), "thrust_scale": (0.1, 10), "drag_scale": (0, 10)}
_MAX_WIND_M_S = 50


# msgspec reads the file and writes the methods. The decorator lets `dataclasses.replace` work.
@dataclass(init=False, repr=False, eq=False, match_args=False)
class Drone(Struct, frozen=True, forbid_unknown_fields=True):
    """How a simulated drone differs from ADRL's. A wrong value raises `InputError`.

    `mass` is in kg, and `wind` is the air's velocity north, east and down in m/s.
    """

    mass: float = MASS_KG
    thrust_scale: float = 1.0
    drag_scale: float = 1.0
    wind: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        for field, (least, most) in _RANGES.items():
            number = checked_number(f"A drone's {field}", getattr(self, field), least, most)
            force_setattr(self, field, number)
        force_setattr(self, "wind", checked_vector("The wind", self.wind, 3, _MAX_WIND_M_S))
        thrust = MAX_THRUST_N * self.thrust_scale
        weight = self.mass * GRAVITY
        if thrust <= weight:
            raise BadValueError(
                f"{thrust:.1f} N of thrust cannot lift this drone's {weight:.1f} N. "
                "Lower its mass, or raise its thrust_scale."
            )


ADRL_DRONE = Drone()


def load_drone(path: str | Path | None) -> Drone:
    """The drone in a drone file, or ADRL's own."""
    if path is None:
        return ADRL_DRONE
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a drone file, not {describe(path)}.")
    return read_json(Path(path), Drone, "drone")
