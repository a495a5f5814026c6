"""ADRL's quadrotor in numbers (from AirSim 1.6's source), and the file that changes them."""

from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from tracks.errors import InputError
from tracks.jit import Array, inlined
from tracks.jsonfile import read_json
from tracks.vectors import Quat, Vec, rotate, times, unrotate, vec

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


_WindSpeed = Annotated[float, Meta(ge=-50, le=50)]


class Drone(Struct, frozen=True, forbid_unknown_fields=True):
    """How a simulated drone differs from ADRL's. `wind` is the air's world velocity in m/s."""

    mass: Annotated[float, Meta(ge=0.1, le=10)] = MASS_KG
    thrust_scale: Annotated[float, Meta(ge=0.1, le=10)] = 1.0
    drag_scale: Annotated[float, Meta(ge=0, le=10)] = 1.0
    wind: tuple[_WindSpeed, _WindSpeed, _WindSpeed] = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        thrust, weight = MAX_THRUST_N * self.thrust_scale, self.mass * GRAVITY
        if not (self.mass > 0 and self.drag_scale >= 0):
            raise InputError("A drone needs a positive mass, and a drag_scale of 0 or more.")
        if not thrust > weight:
            raise InputError(f"{thrust:.1f} N of thrust cannot lift this drone's {weight:.1f} N.")


ADRL_DRONE = Drone()


def load_drone(path: str | Path | None) -> Drone:
    """The drone in a drone file, or ADRL's own."""
    return ADRL_DRONE if path is None else read_json(Path(path), Drone, "drone")
