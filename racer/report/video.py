"""A flight as an MP4: the chase view beside the drone's own."""

import errno
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from policies.control.aids import Mode
from racer.drawing import MOUNT, Camera, Picture, ground_under
from racer.report.flights import Flight
from racer.wording import flown_by
from tracks.base.arrays import Array
from tracks.base.progress import progress_bar
from tracks.base.text import printable
from tracks.base.vectors import Quat, Vec, level, rotate, unrotate
from tracks.base.writing import writing
from tracks.courses import pack_gates

_FPS = 25
_WIDTH = 480
_HEIGHT = 320
_BEHIND_M = 2.5
_ABOVE_M = 0.5
_INK = (20, 20, 20)
_ARMS = [Vec(0.16 * x, 0.16 * y, 0.0) for x in (1, -1) for y in (1, -1)]


def _draw_drone(image: Array, camera: Camera, pos: Vec, quat: Quat) -> None:
    def pixel(point: Vec) -> tuple[int, int]:
        offset = unrotate(camera.orientation, point - camera.position)
        column = _WIDTH / 2 * (1 + offset.y / offset.x)
        row = _HEIGHT / 2 + _WIDTH / 2 * offset.z / offset.x
        return round(column), round(row)

    for arm in _ARMS:
        rotor = pixel(pos + rotate(quat, arm))
        cv2.line(image, pixel(pos), rotor, (30, 30, 30), 3, cv2.LINE_AA)
        cv2.circle(
            image, rotor, 5, (40, 40, 220) if arm.x > 0 else (250, 250, 250), -1, cv2.LINE_AA
        )


def _frame(gates: Array, ground_z: float, pos: Vec, quat: Quat, heading: Quat) -> Array:
    behind = Camera(pos - rotate(heading, Vec(_BEHIND_M, 0.0, _ABOVE_M)), heading, _WIDTH, _HEIGHT)
    aboard = Camera(pos + rotate(quat, MOUNT), quat, _WIDTH, _HEIGHT)
    chase = Picture(gates, ground_z, behind).colour()
    first_person = Picture(gates, ground_z, aboard).colour()
    _draw_drone(chase, behind, pos, quat)
    return np.hstack([chase, first_person])


def caption(flight: Flight, time_s: float) -> tuple[str, str]:
    """Return a frame's two lines: the time, the speed and who flies, then who flew the race."""
    sample = np.searchsorted(flight.t, time_s, "right") - 1
    now = f"{time_s:5.2f} s  {np.linalg.norm(flight.vel[sample]):4.1f} m/s"
    if not np.isnan(mode := flight.modes[sample]):
        now += f"  {Mode(mode).name.lower()}"
    # OpenCV's font has only ASCII.
    return now, printable(f"Flown by: {flown_by(flight.result)} ({flight.racer})", "ascii")


def _frames(flight: Flight, times: Array) -> Iterator[Array]:
    gates = pack_gates(list(flight.track.frames.values()) if flight.track else [])
    ground_z = ground_under(flight.track.floor_z if flight.track else None, flight.pos[:, 2].max())
    positions = np.column_stack([np.interp(times, flight.t, axis) for axis in flight.pos.T])
    ahead = np.array(rotate(Quat(*flight.quat[0]), Vec(1.0, 0.0, 0.0)))
    for time_s, pos, sample in zip(times, positions, np.searchsorted(flight.t, times), strict=True):
        ahead = 0.85 * ahead + 0.15 * flight.vel[sample]
        heading = level(math.atan2(ahead[1], ahead[0]))
        frame = _frame(gates, ground_z, Vec(*pos), Quat(*flight.quat[sample]), heading)
        now, whole_race = caption(flight, time_s)
        cv2.putText(frame, now, (12, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.7, _INK, 2, cv2.LINE_AA)
        cv2.putText(
            frame, whole_race, (12, 50), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA
        )
        yield frame


def _is_whole(path: Path) -> bool:
    """Tell whether an MP4 ends with all of its index, the `moov` box, which is written last."""
    content = path.read_bytes()
    start = content.rfind(b"moov") - 4  # A box begins with four bytes of length.
    return start >= 0 and start + int.from_bytes(content[start : start + 4]) == len(content)


def write_video(flight: Flight, path: Path) -> None:
    """Write the flight to a new MP4 file, whole or not at all."""
    times = np.arange(flight.t[0], flight.t[-1], 1 / _FPS)
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    with writing(path) as scratch, progress_bar("video", len(times)) as update:
        writer = cv2.VideoWriter(str(scratch), codec, _FPS, (2 * _WIDTH, _HEIGHT))
        if not writer.isOpened():
            raise OSError(errno.EIO, "OpenCV could not begin it")
        try:
            for done, frame in enumerate(_frames(flight, times), 1):
                if writer.write(frame) is False:  # OpenCV 4 returns None, whatever happened.
                    raise OSError(errno.EIO, "OpenCV could not write a frame")
                update(done, "")
        finally:
            writer.release()
        # OpenCV raises nothing when the disk is full.
        if not _is_whole(scratch):
            raise OSError(errno.EIO, "OpenCV could not write all of it")
