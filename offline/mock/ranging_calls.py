"""ADRL's calls that read a distance sensor or a lidar, which only the settings give a vehicle."""

import asyncio
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from offline.mock.dispatch import rpc
from offline.mock.rays import Hits, cast_rays
from offline.mock.settings import SensorSettings, SensorType
from offline.mock.vehicle import Vehicle
from offline.mock.world import World
from racer.adrl.structs import Pose, Quaternion, Vector
from tracks.base.arrays import Array

_MAX_SCAN_POINTS = 100_000


def _beams(lidar: SensorSettings) -> Array:
    """Return the (n, 3) unit vectors of one revolution, in the lidar's axes."""
    points = min(lidar.points_per_second / lidar.rotations_per_second, _MAX_SCAN_POINTS)
    azimuths = np.linspace(0, 360, max(round(points / lidar.number_of_channels), 1), endpoint=False)
    span = lidar.end_deg - lidar.start_deg
    in_view = (azimuths - lidar.start_deg) % 360 <= (span if span >= 0 else span % 360)
    elevations = np.linspace(lidar.upper_deg, lidar.lower_deg, lidar.number_of_channels)
    right, up = np.radians(np.meshgrid(azimuths[in_view], elevations)).reshape(2, -1)
    return np.column_stack([np.cos(up) * np.cos(right), np.cos(up) * np.sin(right), -np.sin(up)])


async def _measure(
    world: World, vehicle: Vehicle, sensor: SensorSettings, beams: Array, range_m: float
) -> tuple[Pose, Array, Hits]:
    """Return the sensor's pose in the local frame, its beams in world axes, and what they hit."""
    pose = vehicle.pose_of(sensor.position, sensor.rotation)
    rays = Rotation.from_quat(pose.orientation.wxyz, scalar_first=True).apply(beams)
    start = vehicle.origin + pose.position.xyz
    return pose, rays, await asyncio.to_thread(cast_rays, world.sim.courses, start, rays, range_m)


@rpc("getDistanceSensorData")
async def distance(world: World, sensor_name: str, name: str) -> dict[str, Any]:
    """Return the metres to what is ahead of the sensor, or its greatest range if nothing is."""
    vehicle = world.vehicle(name)
    sensor = vehicle.payload.sensor(SensorType.DISTANCE, sensor_name)
    time_ns = world.clock.time_ns
    _, _, hits = await _measure(world, vehicle, sensor, np.eye(1, 3), sensor.max_distance)
    orientation = Quaternion.of(sensor.rotation.as_quat(scalar_first=True))
    return {
        "time_stamp": time_ns,
        "distance": float(hits.distances[0]),
        "min_distance": sensor.min_distance,
        "max_distance": sensor.max_distance,
        "relative_pose": Pose(Vector.of(sensor.position), orientation),
    }


async def _scan(world: World, sensor_name: str, name: str) -> tuple[Pose, Array, Array]:
    """Return a lidar's pose, the points that one revolution hits, and their segmentation IDs."""
    vehicle = world.vehicle(name)
    lidar = vehicle.payload.sensor(SensorType.LIDAR, sensor_name)
    beams = _beams(lidar)
    ids = world.level.ids_as_drawn()
    pose, rays, hits = await _measure(world, vehicle, lidar, beams, lidar.range)
    if lidar.data_frame == "SensorLocalFrame":
        points = beams * hits.distances[:, None]
    else:
        points = pose.position.xyz + rays * hits.distances[:, None]
    has_hit = hits.distances < lidar.range
    return pose, points[has_hit], ids[hits.labels[has_hit]]


@rpc("getLidarData")
async def lidar_points(world: World, sensor_name: str, name: str) -> dict[str, Any]:
    """Return one revolution's points as a flat list of x, y and z."""
    time_ns = world.clock.time_ns
    pose, points, _ = await _scan(world, sensor_name, name)
    return {"time_stamp": time_ns, "point_cloud": points.ravel().tolist(), "pose": pose}


@rpc("simGetLidarSegmentation")
async def lidar_segmentation(world: World, sensor_name: str, name: str) -> list[int]:
    """Return the segmentation ID of each point of a revolution."""
    _, _, ids = await _scan(world, sensor_name, name)
    return list(ids.tolist())
