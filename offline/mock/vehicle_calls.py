"""ADRL's calls that read or command one vehicle."""

import math
from typing import Any

from offline.mock.dispatch import rpc
from offline.mock.vehicle import Motion, Vehicle
from offline.mock.world import World
from policies.attitude import STEP_S
from racer.adrl.structs import Collision, Kinematics, Pose

Gains = tuple[float, float, float]

_HOME = {"latitude": 47.641468, "longitude": -122.140165, "altitude": 122.0}
_NO_REMOTE_CONTROL = {
    **dict.fromkeys(("pitch", "roll", "throttle", "yaw", "left_z", "right_z"), 0.0),
    **{"timestamp": 0, "switches": 0, "vendor_id": "", "is_initialized": False, "is_valid": False},
}


@rpc("enableApiControl")
async def enable_api_control(world: World, on: bool, name: str) -> None:
    vehicle = world.vehicle(name)
    vehicle.api_control = on
    if not on:
        vehicle.stop_rotors()


@rpc("isApiControlEnabled")
async def is_api_control_enabled(world: World, name: str) -> bool:
    return world.vehicle(name).api_control


@rpc("armDisarm")
async def arm_disarm(world: World, arm: bool, name: str) -> bool:
    vehicle = world.vehicle(name)
    if vehicle.api_control:
        vehicle.armed = arm
        if not arm:
            vehicle.stop_rotors()
    return vehicle.api_control


@rpc("setAngleRateControllerGains")
async def set_rate_gains(world: World, kp: Gains, ki: Gains, kd: Gains, name: str) -> None:
    for field, value in (("kp", kp), ("ki", ki), ("kd", kd), ("fresh", 1)):
        world.vehicle(name).set(field, value)


def _hold_rates(vehicle: Vehicle, command: tuple[float, ...], duration_s: float) -> Motion:
    if duration_s > 0:
        for _ in range(math.ceil(duration_s / STEP_S - 1e-6)):
            vehicle.send_rates(command)
            yield
        vehicle.send_rates(command)
    return True


@rpc("moveByAngleRatesThrottle")
async def move_by_rates(
    world: World, p: float, q: float, r: float, throttle: float, duration_s: float, name: str
) -> bool:
    vehicle = world.vehicle(name)
    return await vehicle.run(_hold_rates(vehicle, (p, q, r, throttle), duration_s))


@rpc("cancelLastTask")
async def cancel_last_task(world: World, name: str) -> None:
    world.vehicle(name).cancel()


@rpc("getMultirotorState")
async def multirotor_state(world: World, name: str) -> dict[str, Any]:
    vehicle = world.vehicle(name)
    return {
        "collision": Collision(),  # ADRL never fills this in
        "kinematics_estimated": vehicle.kinematics(),
        "gps_location": _HOME,
        "timestamp": world.time_ns,
        "landed_state": int(not vehicle.get("landed")),
        "rc_data": _NO_REMOTE_CONTROL,
    }


@rpc("simGetGroundTruthKinematics")
async def ground_truth(world: World, name: str) -> Kinematics:
    return world.vehicle(name).kinematics()


@rpc("simGetVehiclePose")
async def vehicle_pose(world: World, name: str) -> Pose:
    kinematics = world.vehicle(name).kinematics()
    return Pose(kinematics.position, kinematics.orientation)


@rpc("simGetCollisionInfo")
async def collision_info(world: World, name: str) -> Collision:
    return world.vehicle(name).collision
