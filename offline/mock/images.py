"""AirSim's eight types of image, and how they are encoded for the wire."""

import math
from enum import IntEnum
from typing import Any

import cv2
import numpy as np

from offline.mock.payload import STEREO_BASELINE_M
from racer.drawing import Camera, Picture
from tracks.base.arrays import Array

_WHITE_DEPTH_M = 100.0
_COLOUR_OF_ID = (np.arange(256)[:, None] * [67, 151, 211]).astype(np.uint8)
"""These are the BGR colours of the segmentation IDs. No two are alike, and ID 0 is black."""


class ImageType(IntEnum):
    """These are AirSim's numbers for the types of image."""

    SCENE = 0
    PLANAR_DEPTH = 1
    PERSPECTIVE_DEPTH = 2
    VISIBLE_DEPTH = 3
    DISPARITY = 4
    SEGMENTATION = 5
    NORMALS = 6
    INFRARED = 7


def draw(
    image_type: ImageType, gates: Array, scenery: Array, ground_z: float, camera: Camera, ids: Array
) -> Array:
    """Return BGR bytes, or one float for each pixel. `ids` has each label's segmentation ID."""
    picture = Picture(gates, scenery, ground_z, camera)
    match image_type:
        case ImageType.SCENE:
            return picture.colour()
        case ImageType.PLANAR_DEPTH:
            return picture.planar_depth()
        case ImageType.PERSPECTIVE_DEPTH:
            return picture.distance()
        case ImageType.VISIBLE_DEPTH:
            return np.minimum(picture.planar_depth() / _WHITE_DEPTH_M, 1)
        case ImageType.DISPARITY:
            focal_in_widths = 0.5 / math.tan(math.radians(camera.fov_deg) / 2)
            return focal_in_widths * STEREO_BASELINE_M / np.maximum(picture.planar_depth(), 1e-3)
        case ImageType.SEGMENTATION:
            return np.asarray(_COLOUR_OF_ID[ids[picture.labels()]])
        case ImageType.NORMALS:  # Blue is up, green is east and red is north.
            return np.asarray(127.5 * (1 + picture.normals()[..., ::-1] * [-1, 1, 1]), np.uint8)
        case ImageType.INFRARED:
            return np.dstack([ids[picture.labels()].astype(np.uint8)] * 3)


def encode(image: Array, image_type: ImageType, as_floats: bool, as_png: bool) -> dict[str, Any]:
    """Return an image's fields of the reply. The list that is not used holds a single zero."""
    if as_floats:
        floats = image if image.ndim == 2 else image[..., 2] / 255
        return {"image_data_uint8": b"\0", "image_data_float": floats.ravel().tolist()}
    if image.ndim == 2:
        is_in_metres = image_type in (ImageType.PLANAR_DEPTH, ImageType.PERSPECTIVE_DEPTH)
        grey = image if is_in_metres else 255 * image
        image = np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)
    data = cv2.imencode(".png", image)[1] if as_png else image
    return {"image_data_uint8": data.tobytes(), "image_data_float": [0.0]}
