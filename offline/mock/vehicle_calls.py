"""ADRL's calls that arm, place or read one vehicle."""

import numpy as np

from offline.mock.dispatch import rpc
from offline.mock.earth import GeoReply
from offline.mock.notes import Topic
from offline.mock.object_calls import place
from offline.mock.scene_calls import next_frame
from offline.mock.state_log import StateLog
from offline.mock.world import World
from racer.adrl.structs import Collision, Kinematics, Pose

_NO_REMOTE_CONTROL = {
    **dict.fromkeys(("pitch", "roll", "throttle", "yaw", "left_z", "right_z"), 0.0),
    **{"timestamp": 0, "switches": 0, "vendor_id": "", "is_initialized": False, "is_valid": False},
}


@rpc("enableApiControl")
async def enable_api_control(world: World, on: bool, name: str) -> None:
    """Give clients control of the vehicle, or take it away, which stops the rotors."""
    vehicle = world.vehicle(name)
    vehicle.api_control = on
    if not on:
        vehicle.stop_rotors()


@rpc("isApiControlEnabled")
async def is_api_control_enabled(world: World, name: str) -> bool:
    """Return whether clients have control of the vehicle."""
    return world.vehicle(name).api_control


@rpc("armDisarm")
async def arm_disarm(world: World, arm: bool, name: str) -> bool:
    """Arm or disarm the vehicle. Without API control nothing changes, and the answer is false."""
    vehicle = world.vehicle(name)
    if vehicle.api_control:
        vehicle.armed = arm
        if not arm:
            vehicle.stop_rotors()
    elif arm != vehicle.armed:
        world.notes.say(
            Topic.REFUSAL, f"armDisarm does nothing to {vehicle.name} before enableApiControl."
        )
    return vehicle.api_control


@rpc("getMultirotorState")
async def multirotor_state(world: World, name: str) -> GeoReply:
    """Return the vehicle's kinematics in the local frame, the time, and whether it has landed."""
    vehicle = world.vehicle(name)
    return GeoReply(
        collision=Collision(),  # ADRL never fills this in.
        kinematics_estimated=vehicle.kinematics(),
        gps_location=vehicle.geo_point(),
        timestamp=world.clock.time_ns,
        landed_state=int(not vehicle.get("landed")),
        rc_data=_NO_REMOTE_CONTROL,
    )


@rpc("simGetGroundTruthKinematics")
async def ground_truth(world: World, name: str) -> Kinematics:
    """Return the vehicle's kinematics in the local frame."""
    return world.vehicle(name).kinematics()


@rpc("simGetVehiclePose")
async def vehicle_pose(world: World, name: str) -> Pose:
    """Return the vehicle's pose in the local frame."""
    kinematics = world.vehicle(name).kinematics()
    return Pose(kinematics.position, kinematics.orientation)


@rpc("simSetVehiclePose")
async def set_vehicle_pose(world: World, pose: Pose, ignore_collision: bool, name: str) -> None:
    """Teleport the vehicle to a pose in the local frame.

    As the official client documents, a position or an orientation that is all NaN stays as it is.
    """
    await next_frame(world)
    vehicle = world.vehicle(name)
    now = vehicle.kinematics()
    position = now.position if np.isnan(pose.position.xyz).all() else pose.position
    orientation = now.orientation if np.isnan(pose.orientation.wxyz).all() else pose.orientation
    place(vehicle, vehicle.origin + position.xyz, orientation)


@rpc("simGetCollisionInfo")
async def collision_info(world: World, name: str) -> Collision:
    """Return the vehicle's last collision."""
    return world.vehicle(name).collision


@rpc("simLogMultirotorState")
async def log_state(world: World, on: bool, name: str) -> None:
    """Start or stop writing the vehicle's state to a file beside the race logs."""
    vehicle = world.vehicle(name)
    if not on:
        vehicle.close_state_log()
    elif not world.options.logs:
        world.notes.say(Topic.REFUSAL, "simLogMultirotorState writes nothing without a log folder.")
    elif not vehicle.state_log:
        vehicle.state_log = StateLog(world.options.logs, vehicle.name)
