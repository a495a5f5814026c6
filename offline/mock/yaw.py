"""Where the nose points during a motion command."""

import math
from enum import IntEnum

from msgspec import Struct

from offline.mock.vehicle import Vehicle
from offline.sim.firmware import MAX_RATE
from tracks.base.arrays import Array
from tracks.base.vectors import yaw_of

DISTANCE_ACCURACY_M = 0.5
"""AirSim treats points that are nearer to each other than this as the same."""


class Drivetrain(IntEnum):
    """A drivetrain says whether a yaw angle counts from north, or from the direction of travel."""

    FREE_YAW = 0
    FORWARD_ONLY = 1


def yaw_error(vehicle: Vehicle, yaw: float) -> float:
    """Return the shorter turn to this yaw, in radians."""
    return math.remainder(yaw - yaw_of(vehicle.attitude()), math.tau)


def rate_toward(vehicle: Vehicle, yaw: float) -> float:
    """Return the yaw rate in rad/s that the firmware's angle loop asks for, to reach this yaw."""
    effort = float(vehicle.get("level_kp")[2]) * yaw_error(vehicle, yaw)
    return min(max(effort, -1), 1) * MAX_RATE


class YawMode(Struct):
    """A yaw mode says where the nose is to point during a motion, or how fast it is to turn."""

    is_rate: bool = True
    yaw_or_rate: float = 0.0
    """It is in degrees, or in degrees a second."""

    def rate(self, vehicle: Vehicle, heading: Array, drivetrain: Drivetrain) -> float:
        """Return the yaw rate in rad/s for a vehicle that is to travel along this vector."""
        wanted = math.radians(self.yaw_or_rate)
        if self.is_rate:
            return wanted
        if drivetrain == Drivetrain.FREE_YAW:
            return rate_toward(vehicle, wanted)
        if math.hypot(*heading) <= DISTANCE_ACCURACY_M:
            return 0.0
        return rate_toward(vehicle, wanted + math.atan2(heading[1], heading[0]))
