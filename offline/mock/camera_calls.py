"""ADRL's calls that take images, and that read and adjust the cameras."""

import asyncio
import math
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict
from scipy.spatial.transform import Rotation

from offline.mock.dispatch import rpc
from offline.mock.scene_calls import next_frame
from offline.mock.settings import MAX_FOV_DEG, MAX_HEIGHT, MAX_WIDTH, MIN_FOV_DEG
from offline.mock.world import World
from racer.adrl.structs import Quaternion
from tracks.base.extras import require
from tracks.base.vectors import Quat, Vec

_MAX_IMAGES = 32
_MAX_PIXELS = MAX_WIDTH * MAX_HEIGHT
"""One call gets at most so many images, with so many pixels in all."""
_NEAR_PLANE_CM = 10.0

_ImageNumber = Literal[0, 1, 2, 3, 4, 5, 6, 7]


class ImageRequest(Struct):
    """A request names one image that a client wants, and how it is to be encoded."""

    camera_name: str
    image_type: _ImageNumber
    pixels_as_float: bool
    compress: bool


@rpc("simGetImages")
async def get_images(
    world: World, requests: Annotated[list[ImageRequest], Meta(max_length=_MAX_IMAGES)], name: str
) -> list[dict[str, Any]]:
    """Draw the requested images, all from where the vehicle is in the next frame."""
    require("cv2", "pictures")
    from offline.mock.images import ImageType, draw, encode
    from racer.drawing import Camera, ground_under

    vehicle = world.vehicle(name)
    await next_frame(world)
    gates, courses, scenery = world.sim.courses
    lowest = max(courses["pad"][0, 2], *gates["centre"][:, 2])
    ground_z = ground_under(world.level.track.floor_z, lowest)
    ids = world.level.ids_as_drawn()
    cameras = []
    replies = []
    for request in requests:
        mounted = vehicle.payload.camera(request.camera_name)
        capture = mounted.captures[request.image_type]
        pose = vehicle.pose_of(mounted.position, mounted.rotation)
        position = Vec(*(vehicle.origin + pose.position.xyz).tolist())
        orientation = Quat(*pose.orientation.wxyz)
        cameras.append(
            Camera(position, orientation, capture.width, capture.height, capture.fov_deg)
        )
        metadata = {
            "camera_position": pose.position,
            "camera_orientation": pose.orientation,
            "time_stamp": world.clock.time_ns,
            "message": "",
            "width": capture.width,
            "height": capture.height,
        }
        replies.append(metadata | asdict(request))
    if sum(camera.width * camera.height for camera in cameras) > _MAX_PIXELS:
        raise ValueError(f"one call gets at most {_MAX_PIXELS} pixels")

    def render(request: ImageRequest, camera: Camera) -> dict[str, Any]:
        image_type = ImageType(request.image_type)
        image = draw(image_type, gates, scenery, ground_z, camera, ids)
        return encode(image, image_type, request.pixels_as_float, request.compress)

    for reply, request, camera in zip(replies, requests, cameras, strict=True):
        # A thread does the drawing, so that the clock runs on.
        reply.update(await asyncio.to_thread(render, request, camera))
    return replies


@rpc("simGetImages")
async def get_images_as_in_plain_airsim(
    world: World,
    requests: Annotated[list[ImageRequest], Meta(max_length=_MAX_IMAGES)],
    name: str,
    external: bool,
) -> list[dict[str, Any]]:
    """Serve the form of the call that ADRL refuses, so that scripts on `airsim` run."""
    return await get_images(world, requests, name)


@rpc("simGetImage")
async def get_image(world: World, camera_name: str, image_type: _ImageNumber, name: str) -> bytes:
    """Return one image as a PNG."""
    request = ImageRequest(camera_name, image_type, pixels_as_float=False, compress=True)
    [reply] = await get_images(world, [request], name)
    return bytes(reply["image_data_uint8"])


@rpc("simGetCameraInfo")
async def camera_info(world: World, camera_name: str, name: str) -> dict[str, Any]:
    """Return a camera's pose in the local frame, and the optics of its scene image."""
    vehicle = world.vehicle(name)
    camera = vehicle.payload.camera(camera_name)
    scene = camera.captures[0]
    zoom = 1 / math.tan(math.radians(scene.fov_deg) / 2)
    # This is Unreal's projection, with AirSim's change of axes.
    matrix = [
        [0.0, zoom, 0.0, 0.0],
        [0.0, 0.0, -zoom * scene.width / scene.height, 0.0],
        [0.0, 0.0, 0.0, _NEAR_PLANE_CM],
        [-1.0, 0.0, 0.0, 0.0],
    ]
    return {
        "pose": vehicle.pose_of(camera.position, camera.rotation),
        "fov": scene.fov_deg,
        "proj_mat": {"matrix": matrix},
    }


@rpc("simSetCameraOrientation")
async def set_camera_orientation(
    world: World, camera_name: str, orientation: Quaternion, name: str
) -> None:
    """Turn a camera to this orientation relative to the body."""
    camera = world.vehicle(name).payload.camera(camera_name)
    camera.rotation = Rotation.from_quat(orientation.unit_wxyz(), scalar_first=True)


@rpc("simSetCameraFov")
async def set_camera_fov(
    world: World,
    camera_name: str,
    fov_deg: Annotated[float, Meta(ge=MIN_FOV_DEG, le=MAX_FOV_DEG)],
    name: str,
) -> None:
    """Set a camera's horizontal field of view, for every type of image."""
    world.vehicle(name).payload.camera(camera_name).set_fov(fov_deg)
