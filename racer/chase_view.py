"""A picture of a drone from behind it, beside the picture from its own camera."""

import cv2
import numpy as np

from racer.drawing import MOUNT, Camera, Picture
from tracks.base.arrays import Array
from tracks.base.vectors import Quat, Vec, rotate, unrotate

WIDTH = 480
HEIGHT = 320
"""Each of the two pictures has this size in pixels."""
_BEHIND_M = 2.5
_ABOVE_M = 0.5
_ARMS = [Vec(0.16 * x, 0.16 * y, 0.0) for x in (1, -1) for y in (1, -1)]


def _draw_drone(image: Array, camera: Camera, pos: Vec, quat: Quat) -> None:
    def pixel(point: Vec) -> tuple[int, int]:
        offset = unrotate(camera.orientation, point - camera.position)
        column = WIDTH / 2 * (1 + offset.y / offset.x)
        row = HEIGHT / 2 + WIDTH / 2 * offset.z / offset.x
        return round(column), round(row)

    for arm in _ARMS:
        rotor = pixel(pos + rotate(quat, arm))
        cv2.line(image, pixel(pos), rotor, (30, 30, 30), 3, cv2.LINE_AA)
        cv2.circle(
            image, rotor, 5, (40, 40, 220) if arm.x > 0 else (250, 250, 250), -1, cv2.LINE_AA
        )


def both_views(
    gates: Array, scenery: Array, ground_z: float, pos: Vec, quat: Quat, heading: Quat
) -> Array:
    """Return the two pictures as one BGR image. The chase camera has the attitude `heading`."""
    behind = Camera(pos - rotate(heading, Vec(_BEHIND_M, 0.0, _ABOVE_M)), heading, WIDTH, HEIGHT)
    aboard = Camera(pos + rotate(quat, MOUNT), quat, WIDTH, HEIGHT)
    chase = Picture(gates, scenery, ground_z, behind).colour()
    first_person = Picture(gates, scenery, ground_z, aboard).colour()
    _draw_drone(chase, behind, pos, quat)
    return np.hstack([chase, first_person])
