"""`simGetImages`, from ADRL's stock camera."""

import asyncio
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from offline.mock.dispatch import rpc
from offline.mock.scene_calls import next_frame
from offline.mock.world import World
from racer.adrl.structs import Quaternion, Vector
from tracks.base.arrays import Array
from tracks.base.extras import require
from tracks.base.vectors import Vec, rotate

_CAMERAS = ("fpv_cam", "front_center", "0", "")
_SCENE = 0
_PLANAR_DEPTH = 1
_DISTANCE = 2
_SEGMENTATION = 5


class ImageRequest(Struct):
    """A request names one image that a client wants, and how it is to be encoded."""

    camera_name: str
    image_type: Literal[0, 1, 2, 5]
    pixels_as_float: bool
    compress: bool


@rpc("simGetImages")
async def get_images(world: World, requests: list[ImageRequest], name: str) -> list[dict[str, Any]]:
    """Draw the requested images, all from where the vehicle is in the next frame."""
    require("cv2", "pictures")
    from racer.drawing import MOUNT, Camera, Picture, ground_under

    if unknown := {request.camera_name for request in requests} - {*_CAMERAS}:
        raise KeyError(f"no camera {unknown}")
    await next_frame(world)
    vehicle = world.vehicle(name)
    gates, courses = world.sim.courses
    attitude = vehicle.attitude()
    camera = Camera(Vec(*vehicle.get("pos").tolist()) + rotate(attitude, MOUNT), attitude)
    lowest = max(courses["pad"][0, 2], *gates["centre"][:, 2])
    ground_z = ground_under(world.level.track.floor_z, lowest)
    metadata = {
        "camera_position": Vector.of(camera.position - Vec(*world.origin)),
        "camera_orientation": Quaternion.of(attitude),
        "time_stamp": world.clock.time_ns,
        "message": "",
        "width": camera.width,
        "height": camera.height,
    }
    picture = Picture(gates, ground_z, camera)
    kinds = {
        _SCENE: picture.colour,
        _PLANAR_DEPTH: picture.planar_depth,
        _DISTANCE: picture.distance,
        _SEGMENTATION: lambda: (picture.labels()[..., None] * [67, 151, 211]).astype(np.uint8),
    }
    # A thread does the drawing, so that the clock runs on.
    images = [await asyncio.to_thread(kinds[request.image_type]) for request in requests]
    return [metadata | _encoded(*pair) for pair in zip(images, requests, strict=True)]


@rpc("simGetImages")
async def get_images_as_in_plain_airsim(
    world: World, requests: list[ImageRequest], name: str, external: bool
) -> list[dict[str, Any]]:
    """Serve the form of the call that ADRL refuses, so that scripts on `airsim` run."""
    return await get_images(world, requests, name)


def _encoded(image: Array, request: ImageRequest) -> dict[str, Any]:
    """Return an image's fields of the reply. The list that is not used holds a single zero."""
    import cv2

    data = b"\0"
    floats = [0.0]
    if request.pixels_as_float:
        floats = (image if image.ndim == 2 else image[..., 2] / 255).ravel().tolist()
    else:
        colour = image if image.ndim == 3 else np.dstack([image.clip(0, 255).astype(np.uint8)] * 3)
        data = (cv2.imencode(".png", colour)[1] if request.compress else colour).tobytes()
    asked = {field: getattr(request, field) for field in request.__struct_fields__}
    return {"image_data_uint8": data, "image_data_float": floats, **asked}
