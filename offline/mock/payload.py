"""The cameras and sensors that a vehicle carries: AirSim's own, and those of the settings."""

from msgspec.structs import replace

from offline.mock.settings import (
    IMAGE_TYPES,
    CameraSettings,
    Capture,
    Placed,
    SensorSettings,
    SensorType,
    Settings,
)
from tracks.base.values import describe

STEREO_BASELINE_M = 0.25
_BUILT_IN = {
    ("front_center", "0", "fpv", ""): Placed(x=0.25),
    ("front_right", "1"): Placed(x=0.25, y=STEREO_BASELINE_M / 2),
    ("front_left", "2"): Placed(x=0.25, y=-STEREO_BASELINE_M / 2),
    ("bottom_center", "3"): Placed(pitch=-90),
    ("back_center", "4"): Placed(x=-0.25, yaw=180),
}
"""The names are AirSim's. The places are estimates, since Unreal's assets hold the real ones."""
_STOCK_SENSORS = {
    kind.name.lower(): SensorSettings(sensor_type=kind, enabled=True)
    for kind in (SensorType.IMU, SensorType.MAGNETOMETER, SensorType.GPS, SensorType.BAROMETER)
}


class MountedCamera:
    """A camera on a drone, which a script may turn and zoom.

    Attributes:
        position: Where it sits, in body axes and metres.
        rotation: The rotation from its axes to the body's.
        captures: The size and the field of view of each type of image.
    """

    def __init__(self, place: Placed, captures: list[Capture]) -> None:
        given = {capture.image_type: capture for capture in captures}
        self.position = place.position
        self.rotation = place.rotation
        self.captures = [given.get(image_type, Capture()) for image_type in IMAGE_TYPES]

    def set_fov(self, fov_deg: float) -> None:
        """Give every type of image this horizontal field of view."""
        self.captures = [replace(capture, fov_deg=fov_deg) for capture in self.captures]


def _mount_cameras(
    named: dict[str, CameraSettings], defaults: CameraSettings
) -> dict[str, MountedCamera]:
    """Return a vehicle's cameras by name. As in ADRL, the defaults reach only the built-in ones."""
    cameras = {name: MountedCamera(own, own.capture_settings) for name, own in named.items()}
    for names, place in _BUILT_IN.items():
        camera = MountedCamera(place, defaults.capture_settings)
        for name in names:
            cameras.setdefault(name, camera)
    return cameras


class Payload:
    """A payload is one vehicle's cameras and sensors."""

    def __init__(self, vehicle: str, settings: Settings) -> None:
        own = settings.vehicles[vehicle]
        self._vehicle = vehicle
        self._cameras = _mount_cameras(own.cameras, settings.camera_defaults)
        self._sensors = _STOCK_SENSORS | settings.default_sensors | own.sensors

    def camera(self, name: str) -> MountedCamera:
        """Return the camera of this name, or raise `LookupError`."""
        if name not in self._cameras:
            names = ", ".join(filter(None, self._cameras))
            raise LookupError(f"{self._vehicle} has no camera {describe(name)}, only {names}")
        return self._cameras[name]

    def sensor(self, kind: SensorType, name: str) -> SensorSettings:
        """Return the sensor of this kind and name, or raise `LookupError`. "" means the first."""
        for own_name, sensor in self._sensors.items():
            if sensor.enabled and sensor.sensor_type == kind and name in ("", own_name):
                return sensor
        raise LookupError(
            f"{self._vehicle} has no {kind.name.lower()} sensor named {describe(name)}"
        )
