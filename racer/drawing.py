"""A camera's view of gates, obstacles and ground, drawn with OpenCV."""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from tracks.base.arrays import Array
from tracks.base.vectors import Quat, Vec, rotate
from tracks.shapes import FACES_PER_FRAME, frame_faces
from tracks.sight import cast_at_obstacles

SKY = 0
GROUND = 1
OBSTACLE = 2
FIRST_GATE = 3
"""These are the labels of a segmentation. Gate n is `FIRST_GATE` + n."""
FAR_M = 1000.0
MOUNT = Vec(0.25, 0.0, 0.0)
"""ADRL's stock camera sits at this point of the body."""
_BACKDROP_M = 3.0
_NEAR_M = 0.05
_MAX_GATES_DRAWN = 40
"""Of the gates ahead, only this many of the nearest are drawn."""
_SUBPIXEL_BITS = 4
_SHADES = 64
_GRASS_SHADES = 0
_SKY_SHADES = 2 * _SHADES
_FRAME_SHADES = 3 * _SHADES
"""Each run of shades begins at this index of the palette."""
_HAZE = (240, 228, 215)
_PALETTE = (
    np.linspace(
        [(70, 135, 75), (80, 150, 88), _HAZE, (18, 66, 147)],
        [_HAZE, _HAZE, (235, 180, 120), (30, 110, 245)],
        _SHADES,
        axis=1,
    )
    .astype(np.uint8)
    .reshape(-1, 1, 3)
)
"""Its runs of BGR colours are two grasses from near to far, the sky upward, and the frames."""
_ROCK = np.array([110, 130, 150])
_SQUARE_M = 4.0
_HALF_HAZE_M = 120.0
_SUN = np.array([0.5, 0.3, -0.81])


class Camera(NamedTuple):
    """A pinhole camera looks along its x axis, with y to the right and z down."""

    position: Vec
    orientation: Quat
    width: int = 320
    height: int = 240
    fov_deg: float = 90.0


def ground_under(floor_z: float | None, lowest_z: float) -> float:
    """Return the z at which to draw the ground. Without a floor it is a backdrop under all else."""
    return lowest_z + _BACKDROP_M if floor_z is None else floor_z


def _in_front(corners: Array) -> Array:
    """Return the part of a polygon that the camera can project."""
    kept = []
    for a, b in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        if a[0] >= _NEAR_M:
            kept.append(a)
        if (a[0] < _NEAR_M) != (b[0] < _NEAR_M):
            kept.append(a + (b - a) * (_NEAR_M - a[0]) / (b[0] - a[0]))
    return np.array(kept)


class Picture:
    """A picture shows `GATE`s, a tree of obstacles and the ground, as (height, width) arrays."""

    def __init__(self, gates: Array, scenery: Array, ground_z: float, camera: Camera) -> None:
        self._camera = camera
        self._scenery = scenery
        self._height = ground_z - camera.position.z
        self._axes = np.array([rotate(camera.orientation, Vec(*axis)) for axis in np.eye(3)])
        self._focal = camera.width / 2 / math.tan(math.radians(camera.fov_deg) / 2)
        self._middle = (np.array([camera.width, camera.height]) - 1) / 2
        right, down = ((np.arange(2 * m + 1) - m) / self._focal for m in self._middle)
        self._rays = [
            (ahead + right * rightward).astype("f4") + (down[:, None] * downward).astype("f4")
            for ahead, rightward, downward in self._axes.T
        ]

        offsets = gates["centre"] - camera.position
        [ahead] = np.nonzero(offsets @ self._axes[0] > -gates["bounding_radius"])
        self._shown = ahead[np.argsort(np.linalg.norm(offsets[ahead], axis=1))[:_MAX_GATES_DRAWN]]
        self._faces = frame_faces(gates[self._shown]) - camera.position
        normals = np.cross(*(self._faces[:, 1:3] - self._faces[:, :1]).swapaxes(0, 1))
        self._normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def colour(self) -> Array:
        """Return the colour image, with bytes of blue, green and red on a third axis."""
        depth = self._ground_depth()
        is_ground = depth < FAR_M
        upward = (self._rays[2] * (-2 * _SHADES)).clip(0, _SHADES - 1)
        shades = _SKY_SHADES + upward.astype(np.uint8)
        # Grass is the costly part, so it is worked out only for the rows that show some.
        _, top, _, count = cv2.boundingRect(is_ground.view(np.uint8))
        rows = slice(top, top + count)
        np.copyto(shades[rows], self._grass(depth[rows], rows), where=is_ground[rows])
        lit = _FRAME_SHADES + (_SHADES - 1) * np.abs(self._normals @ _SUN).clip(max=1)
        image = cv2.applyColorMap(self._painted(shades, lit.astype(int)), _PALETTE)
        if len(self._scenery):
            _, normals, is_obstacle = self._obstacles
            image[is_obstacle] = np.outer(1 + 0.4 * normals[is_obstacle] @ _SUN, _ROCK)
        return np.asarray(image)

    def planar_depth(self) -> Array:
        """Return each pixel's depth in metres along the camera's axis."""
        return self._obstacles[0]

    @cached_property
    def _obstacles(self) -> tuple[Array, Array, Array]:
        """Each pixel's depth, the normal of its obstacle, and whether it shows one."""
        behind = self._depth_without_obstacles()
        rays = np.dstack(self._rays).reshape(-1, 3)
        start = np.array(self._camera.position)
        depth, normals = cast_at_obstacles(self._scenery, start, rays, behind.ravel())
        depth = depth.reshape(behind.shape)
        return depth, normals.reshape(*behind.shape, 3), depth < behind

    def _depth_without_obstacles(self) -> Array:
        depth = self._ground_depth()
        face_at = self._face_numbers()
        on_frame = face_at >= 0
        hit = face_at[on_frame]
        rays = np.dstack(self._rays)[on_frame]
        normals = self._normals[hit]
        corner_depths = self._faces[hit] @ self._axes[0]
        to_plane = np.vecdot(normals, self._faces[hit, 0]) / (np.vecdot(normals, rays) + 1e-12)
        depth[on_frame] = to_plane.clip(corner_depths.min(axis=1), corner_depths.max(axis=1))
        return depth

    def distance(self) -> Array:
        """Return each pixel's distance from the camera in metres."""
        return np.asarray(self.planar_depth() * np.linalg.norm(self._rays, axis=0))

    def normals(self) -> Array:
        """Return each surface's unit normal in world axes, on a third axis. The sky's is zero."""
        normals = np.where(self._ground_depth()[..., None] < FAR_M, [0.0, 0.0, -1.0], 0.0)
        face_at = self._face_numbers()
        toward_camera = -np.sign(np.vecdot(self._normals, self._faces[:, 0]))
        normals[face_at >= 0] = (self._normals * toward_camera[:, None])[face_at[face_at >= 0]]
        _, of_obstacles, is_obstacle = self._obstacles
        return np.where(is_obstacle[..., None], of_obstacles, normals)

    def labels(self) -> Array:
        """Return each pixel's label: `SKY`, `GROUND`, `OBSTACLE`, or `FIRST_GATE` plus an index."""
        labels = np.where(self._ground_depth() < FAR_M, GROUND, SKY)
        face_at = self._face_numbers()
        labels[face_at >= 0] = FIRST_GATE + self._shown[face_at[face_at >= 0] // FACES_PER_FRAME]
        labels[self._obstacles[2]] = OBSTACLE
        return labels

    def _grass(self, depth: Array, rows: slice) -> Array:
        """Return the shades of the chequered ground in these rows, given its depth there."""
        x, y, _ = self._camera.position
        north, east = (
            np.floor((ray[rows] * depth + np.float32(at)) / _SQUARE_M)
            for ray, at in zip(self._rays[:2], (x, y), strict=True)
        )
        is_odd = ((north + east).astype(np.int16) & 1).astype(np.uint8)
        haze = ((_SHADES - 1) * depth / (depth + _HALF_HAZE_M)).astype(np.uint8)
        return np.asarray(_GRASS_SHADES + is_odd * _SHADES + haze)

    def _ground_depth(self) -> Array:
        # With both its bounds, `clip` is several times as fast as `maximum` or `minimum`.
        depth = np.float32(abs(self._height)) / self._rays[2].clip(1e-6, np.inf)
        return np.asarray(depth.clip(0, FAR_M))

    def _face_numbers(self) -> Array:
        return self._painted(
            np.full(self._rays[0].shape, -1, np.int32), np.arange(len(self._faces))
        )

    def _painted(self, image: Array, values: Array) -> Array:
        """Paint each face's value over the image, the farthest first."""
        in_camera = self._faces @ self._axes.T
        order = np.argsort(-np.linalg.norm(in_camera.mean(axis=1), axis=1))
        depths = in_camera[..., 0]
        pixels = self._pixels(in_camera)
        is_cut = depths.min(axis=1) < _NEAR_M
        for face in order[depths.max(axis=1)[order] > _NEAR_M].tolist():
            corners = self._pixels(_in_front(in_camera[face])) if is_cut[face] else pixels[face]
            cv2.fillConvexPoly(image, corners, int(values[face]), shift=_SUBPIXEL_BITS)
        return image

    def _pixels(self, in_camera: Array) -> Array:
        pixels = self._middle + self._focal * in_camera[..., 1:] / in_camera[..., :1].clip(_NEAR_M)
        return np.asarray(pixels * 2**_SUBPIXEL_BITS, np.int32)
