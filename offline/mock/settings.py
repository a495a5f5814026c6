"""The parts of AirSim's settings.json that the mock follows. All other keys are ignored."""

import math
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import fields
from scipy.spatial.transform import Rotation

from tracks.base.jsonfile import read_json
from tracks.base.values import describe
from tracks.space import MAX_COORDINATE_M, Point

VEHICLES = ("drone_1", "drone_2")
"""These are the vehicles of ADRL's own settings."""
MIN_CLOCK_SPEED = 0.01
MAX_CLOCK_SPEED = 50
MAX_VEHICLES = 8
MAX_WIDTH = 3840
MAX_HEIGHT = 2160
MIN_FOV_DEG = 1
MAX_FOV_DEG = 170
IMAGE_TYPES = range(8)

_Name = Annotated[str, Meta(pattern=r"^[\w .-]{1,64}\Z")]


class Placed(Struct, rename="pascal"):
    """A place is in metres north, east and down, or forward, right and down, and in degrees."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    def __post_init__(self) -> None:
        for part in fields(Placed):
            value = getattr(self, part.name)
            if math.isnan(value):  # AirSim's own examples write NaN for the default.
                setattr(self, part.name, 0.0)
            elif abs(value) > MAX_COORDINATE_M:
                raise ValueError(f"{part.encode_name} is beyond ±{MAX_COORDINATE_M}")

    @property
    def position(self) -> Point:
        """The position in metres."""
        return (self.x, self.y, self.z)

    @property
    def rotation(self) -> Rotation:
        """The rotation by yaw, then pitch, then roll."""
        return Rotation.from_euler("ZYX", (self.yaw, self.pitch, self.roll), degrees=True)


class Capture(Struct, rename="pascal"):
    """This is the size and the horizontal field of view of one type of image."""

    image_type: int = 0
    width: Annotated[int, Meta(ge=1, le=MAX_WIDTH)] = 256
    height: Annotated[int, Meta(ge=1, le=MAX_HEIGHT)] = 144
    fov_deg: float = field(default=90.0, name="FOV_Degrees")

    def __post_init__(self) -> None:
        if math.isnan(self.fov_deg):
            self.fov_deg = 90.0
        if not MIN_FOV_DEG <= self.fov_deg <= MAX_FOV_DEG:
            raise ValueError(f"FOV_Degrees must be from {MIN_FOV_DEG} to {MAX_FOV_DEG}")


class CameraSettings(Placed):
    """A camera has a place on the body, and settings for some types of image."""

    capture_settings: list[Capture] = field(default_factory=list)


class SensorType(IntEnum):
    """These are AirSim's numbers for the kinds of sensor."""

    BAROMETER = 1
    IMU = 2
    GPS = 3
    MAGNETOMETER = 4
    DISTANCE = 5
    LIDAR = 6


_Elevation = Annotated[float, Meta(ge=-90, le=90)]
_Azimuth = Annotated[float, Meta(ge=-360, le=360)]
_Range = Annotated[float, Meta(ge=0, le=MAX_COORDINATE_M)]


class SensorSettings(Placed, kw_only=True):
    """A sensor has a type. The other fields are a distance sensor's or a lidar's."""

    sensor_type: int = 0
    enabled: bool = False
    min_distance: _Range = 0.2
    max_distance: _Range = 40.0
    range: _Range = 100.0
    number_of_channels: Annotated[int, Meta(ge=1, le=128)] = 16
    points_per_second: Annotated[int, Meta(ge=1, le=1_000_000)] = 100_000
    rotations_per_second: Annotated[float, Meta(gt=0, le=1000)] = 10.0
    upper_deg: _Elevation = field(default=-15.0, name="VerticalFOVUpper")
    lower_deg: _Elevation = field(default=-45.0, name="VerticalFOVLower")
    start_deg: _Azimuth = field(default=0.0, name="HorizontalFOVStart")
    end_deg: _Azimuth = field(default=359.0, name="HorizontalFOVEnd")
    data_frame: Literal["", "VehicleInertialFrame", "SensorLocalFrame"] = ""


class VehicleSettings(Placed):
    """A vehicle has a spawn point, which is the origin of its local frame, cameras and sensors."""

    vehicle_type: str = "SimpleFlight"
    cameras: dict[str, CameraSettings] = field(default_factory=dict)
    sensors: dict[str, SensorSettings] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vehicle_type.lower() not in ("", "simpleflight"):
            raise ValueError(f"the mock flies only SimpleFlight, not {describe(self.vehicle_type)}")


class Settings(Struct, rename="pascal"):
    """These are the settings of a whole simulator, as AirSim takes them."""

    sim_mode: Literal["", "Multirotor"] = ""
    clock_speed: Annotated[float, Meta(ge=MIN_CLOCK_SPEED, le=MAX_CLOCK_SPEED)] = 1.0
    camera_defaults: CameraSettings = field(default_factory=CameraSettings)
    default_sensors: dict[str, SensorSettings] = field(default_factory=dict)
    vehicles: Annotated[dict[_Name, VehicleSettings], Meta(max_length=MAX_VEHICLES)] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        # AirSim keeps the vehicles in the order of their names, and makes one if there is none.
        self.vehicles = dict(sorted(self.vehicles.items())) or {"SimpleFlight": VehicleSettings()}
        if self.clock_speed > 1:
            self.clock_speed = float(math.floor(self.clock_speed))


def stock_settings() -> Settings:
    """Return ADRL's own settings, but with its camera on both drones and for every image type."""
    captures = [Capture(image_type, width=320, height=240) for image_type in IMAGE_TYPES]
    camera = CameraSettings(x=0.25, capture_settings=captures)
    vehicles = {name: VehicleSettings(cameras={"fpv_cam": camera}) for name in VEHICLES}
    return Settings(camera_defaults=camera, vehicles=vehicles)


def load_settings(path: Path) -> Settings:
    """Read a settings.json, or raise `InputError`."""
    return read_json(path, Settings, "settings")
