"""A camera's view of gates and ground, drawn with OpenCV."""

import math
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from tracks.jit import Array
from tracks.track import OUTER_RATIO
from tracks.vectors import Quat, Vec, rotate

SKY, GROUND, FIRST_GATE = 0, 1, 2
"""The labels of a segmentation. Gate n is `FIRST_GATE` + n."""
FAR_M = 1000.0
MOUNT = Vec(0.25, 0.0, 0.0)
"""Where ADRL's stock camera sits on the body."""
_BACKDROP_M = 3.0
_NEAR_M = 0.05
_MOST_GATES = 40
"""Only the nearest are drawn."""
_SUBPIXEL_BITS = 4
# Blue, green, red.
_SKY, _HAZE, _FRAME = np.array([[235, 180, 120], [240, 228, 215], [30, 110, 245]], np.float32)
_GRASS = np.array([[70, 135, 75], [80, 150, 88]], np.float32)
_SUN = np.array([0.5, 0.3, -0.81])


class Camera(NamedTuple):
    """It looks along its x axis, with y to the right and z down."""

    position: Vec
    orientation: Quat
    width: int = 320
    height: int = 240
    fov_deg: float = 90.0


class Picture(NamedTuple):
    """(height, width) arrays."""

    colour: Array
    """Bytes of blue, green and red, on a third axis."""
    planar_depth: Array
    """Metres along the camera's axis."""
    distance: Array
    labels: Array


def ground_under(floor_z: float | None, lowest_z: float) -> float:
    """Where to draw the ground. Without a floor it is only a backdrop, under all else."""
    return lowest_z + _BACKDROP_M if floor_z is None else floor_z


def _frame_faces() -> Array:
    """(faces, corners, 3) of a frame whose opening and depth span −1 to 1."""
    ring, faces = np.array([(1, 0, 1), (-1, 0, 1), (-1, 0, -1), (1, 0, -1), (1, 0, 1)]), []
    for (a, b), side in product(pairwise(ring), (0, 1)):
        y, scale = np.array([0, 2 * side - 1, 0]), (1, OUTER_RATIO)[side]
        faces.append([a + y, b + y, b * OUTER_RATIO + y, a * OUTER_RATIO + y])
        faces.append([a * scale + y, b * scale + y, b * scale - y, a * scale - y])
    return np.array(faces)


_FRAME_FACES = _frame_faces()


def _in_front(corners: Array) -> Array:
    """The part of a polygon that the camera can project."""
    kept = []
    for a, b in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        if a[0] >= _NEAR_M:
            kept.append(a)
        if (a[0] < _NEAR_M) != (b[0] < _NEAR_M):
            kept.append(a + (b - a) * (_NEAR_M - a[0]) / (b[0] - a[0]))
    return np.array(kept)


def draw(gates: Array, ground_z: float, camera: Camera) -> Picture:
    """`gates` are `GATE`s."""
    axes = np.array([rotate(camera.orientation, Vec(*axis)) for axis in np.eye(3)])
    focal = camera.width / 2 / math.tan(math.radians(camera.fov_deg) / 2)
    middle = (np.array([camera.width, camera.height]) - 1) / 2
    right, down = np.meshgrid(*((np.arange(2 * m + 1) - m) / focal for m in middle))
    rays = (np.dstack([np.ones_like(right), right, down]) @ axes).astype(np.float32)

    # Paint each face's number, farthest first. All else follows from the numbers.
    near = np.argsort(np.linalg.norm(gates["centre"] - camera.position, axis=1))[:_MOST_GATES]
    shown = gates[near]
    spans = (
        np.stack([shown["across"], shown["normal"], shown["down"]], 1)
        * shown["half_size"][..., None]
    )
    faces = (
        _FRAME_FACES @ spans[:, None] + (shown["centre"] - camera.position)[:, None, None]
    ).reshape(-1, 4, 3)
    seen = faces @ axes.T
    face_at = np.full(right.shape, -1, np.int32)
    for face in np.argsort(-np.linalg.norm(seen.mean(axis=1), axis=1)):
        if (depths := seen[face, :, 0]).max() > _NEAR_M:
            corners = seen[face] if depths.min() >= _NEAR_M else _in_front(seen[face])
            pixels = (middle + focal * corners[:, 1:] / corners[:, :1]) * 2**_SUBPIXEL_BITS
            cv2.fillConvexPoly(face_at, pixels.astype(np.int32), int(face), shift=_SUBPIXEL_BITS)

    depth = np.abs((ground_z - camera.position.z) / np.maximum(rays[..., 2], 1e-6)).clip(max=FAR_M)
    labels = np.where(depth < FAR_M, GROUND, SKY)
    squares = (camera.position[:2] + rays[..., :2] * depth[..., None]) // 4
    haze = (1 - np.exp(-depth / 150))[..., None]
    grass = _GRASS[squares.sum(axis=-1).astype(int) % 2] * (1 - haze) + _HAZE * haze
    sky = _HAZE + (_SKY - _HAZE) * (-2 * rays[..., 2:]).clip(0, 1)
    colour = np.where(labels[..., None] == GROUND, grass, sky)

    normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    on_frame = face_at >= 0
    hit = face_at[on_frame]
    to_plane = (normals * faces[:, 0]).sum(axis=1)[hit] / (
        (normals[hit] * rays[on_frame]).sum(axis=1) + 1e-12
    )
    depth[on_frame] = to_plane.clip(seen[hit, :, 0].min(axis=1), seen[hit, :, 0].max(axis=1))
    colour[on_frame] = _FRAME * (0.6 + 0.4 * np.abs(normals @ _SUN))[hit, None]
    labels[on_frame] = FIRST_GATE + near[hit // len(_FRAME_FACES)]
    return Picture(colour.astype(np.uint8), depth, depth * np.linalg.norm(rays, axis=-1), labels)
