"""ADRL's calls that read a vehicle's stock sensors. The readings are exact, with no noise."""

from typing import Any

from offline.mock.dispatch import rpc
from offline.mock.earth import GeoReply, geo_point
from offline.mock.settings import SensorType
from offline.mock.vehicle import Vehicle
from offline.mock.world import World
from policies.drone import GRAVITY, air_density
from racer.adrl.structs import Quaternion, Vector
from tracks.base.vectors import Vec, unrotate

_FIELD_GAUSS = Vec(0.25, 0.03, 0.36)
"""This is roughly the Earth's field north, east and down, and the same all over the level."""
_SEA_LEVEL_KELVIN = 288.15
_LAPSE_KELVIN_PER_M = 0.0065
_AIR_GAS_CONSTANT = 287.053
_SEA_LEVEL_HPA = 1013.25
_GPS_ERROR_M = 0.1
_GPS_3D_FIX = 3


def _air(vehicle: Vehicle) -> dict[str, float]:
    """Return the standard atmosphere's pressure in Pa, temperature in K and density in kg/m³."""
    kelvin = _SEA_LEVEL_KELVIN - _LAPSE_KELVIN_PER_M * vehicle.geo_point()["altitude"]
    density = air_density(float(vehicle.get("pos")[2]))
    pressure = density * _AIR_GAS_CONSTANT * kelvin
    return {"air_pressure": pressure, "temperature": kelvin, "air_density": density}


def _carrier(world: World, name: str, kind: SensorType, sensor_name: str) -> Vehicle:
    """Return the vehicle, or raise `LookupError` if it has no such sensor."""
    vehicle = world.vehicle(name)
    vehicle.payload.sensor(kind, sensor_name)
    return vehicle


@rpc("getImuData")
async def imu(world: World, sensor_name: str, name: str) -> dict[str, Any]:
    """Return the attitude, the body rates and the specific force, which at rest points up."""
    vehicle = _carrier(world, name, SensorType.IMU, sensor_name)
    specific_force = Vec(*vehicle.get("acc").tolist()) - Vec(0.0, 0.0, GRAVITY)
    return {
        "time_stamp": world.clock.time_ns,
        "orientation": Quaternion.of(vehicle.get("quat")),
        "angular_velocity": Vector.of(vehicle.get("rates")),
        "linear_acceleration": Vector.of(unrotate(vehicle.attitude(), specific_force)),
    }


@rpc("getBarometerData")
async def barometer(world: World, sensor_name: str, name: str) -> dict[str, Any]:
    """Return the altitude in metres, the pressure in Pa, and that at sea level in hPa."""
    vehicle = _carrier(world, name, SensorType.BAROMETER, sensor_name)
    return {
        "time_stamp": world.clock.time_ns,
        "altitude": vehicle.geo_point()["altitude"],
        "pressure": _air(vehicle)["air_pressure"],
        "qnh": _SEA_LEVEL_HPA,
    }


@rpc("getMagnetometerData")
async def magnetometer(world: World, sensor_name: str, name: str) -> dict[str, Any]:
    """Return the Earth's field in body axes, in gauss."""
    vehicle = _carrier(world, name, SensorType.MAGNETOMETER, sensor_name)
    return {
        "time_stamp": world.clock.time_ns,
        "magnetic_field_body": Vector.of(unrotate(vehicle.attitude(), _FIELD_GAUSS)),
        "magnetic_field_covariance": [],
    }


@rpc("getGpsData")
async def gps(world: World, sensor_name: str, name: str) -> GeoReply:
    """Return the vehicle's place on Earth and its world velocity."""
    vehicle = _carrier(world, name, SensorType.GPS, sensor_name)
    fix = {
        "geo_point": vehicle.geo_point(),
        "eph": _GPS_ERROR_M,
        "epv": _GPS_ERROR_M,
        "velocity": Vector.of(vehicle.get("vel")),
        "fix_type": _GPS_3D_FIX,
        "time_utc": world.clock.time_ns // 1000,
    }
    return GeoReply(time_stamp=world.clock.time_ns, gnss=fix, is_valid=True)


@rpc("getHomeGeoPoint")
async def home(world: World, name: str) -> GeoReply:
    """Return the place on Earth of the vehicle's spawn point."""
    return GeoReply(geo_point(world.vehicle(name).origin.tolist()))


@rpc("simGetGroundTruthEnvironment")
async def environment(world: World, name: str) -> GeoReply:
    """Return the vehicle's place, and the gravity and the air there."""
    vehicle = world.vehicle(name)
    return GeoReply(
        position=vehicle.kinematics().position,
        geo_point=vehicle.geo_point(),
        gravity=Vector(0.0, 0.0, GRAVITY),
        **_air(vehicle),
    )
