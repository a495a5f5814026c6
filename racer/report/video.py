"""A flight as an MP4: the chase view beside the drone's own."""

import math
from pathlib import Path

import cv2
import numpy as np

from racer.console import progress_bar
from racer.drawing import MOUNT, Camera, Picture, ground_under
from racer.report.flights import Flight
from tracks.courses import pack_gates
from tracks.errors import RacerError
from tracks.jit import Array
from tracks.vectors import Quat, Vec, level, rotate, unrotate

_FPS, _WIDTH, _HEIGHT = 25, 480, 320
_BEHIND_M, _ABOVE_M = 2.5, 0.5
_INK = (20, 20, 20)
_ARMS = [Vec(0.16 * x, 0.16 * y, 0.0) for x in (1, -1) for y in (1, -1)]


def _draw_drone(image: Array, camera: Camera, pos: Vec, quat: Quat) -> None:
    def pixel(point: Vec) -> tuple[int, int]:
        seen = unrotate(camera.orientation, point - camera.position)
        return round(_WIDTH / 2 * (1 + seen.y / seen.x)), round(
            _HEIGHT / 2 + _WIDTH / 2 * seen.z / seen.x
        )

    for arm in _ARMS:
        rotor = pixel(pos + rotate(quat, arm))
        cv2.line(image, pixel(pos), rotor, (30, 30, 30), 3, cv2.LINE_AA)
        cv2.circle(
            image, rotor, 5, (40, 40, 220) if arm.x > 0 else (250, 250, 250), -1, cv2.LINE_AA
        )


def _frame(gates: Array, ground_z: float, pos: Vec, quat: Quat, heading: Quat) -> Array:
    behind = Camera(pos - rotate(heading, Vec(_BEHIND_M, 0.0, _ABOVE_M)), heading, _WIDTH, _HEIGHT)
    aboard = Camera(pos + rotate(quat, MOUNT), quat, _WIDTH, _HEIGHT)
    chase, own = (Picture(gates, ground_z, camera).colour() for camera in (behind, aboard))
    _draw_drone(chase, behind, pos, quat)
    return np.hstack([chase, own])


def write_video(flight: Flight, path: Path) -> None:
    gates = pack_gates(flight.track.gates if flight.track else [])
    ground_z = ground_under(flight.track.floor_z if flight.track else None, flight.pos[:, 2].max())
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    writer = cv2.VideoWriter(str(path), codec, _FPS, (2 * _WIDTH, _HEIGHT))
    if not writer.isOpened():
        raise RacerError(f"OpenCV cannot write {path}. Give another --out.")
    times, speeds = np.arange(flight.t[0], flight.t[-1], 1 / _FPS), flight.speed
    places = np.column_stack([np.interp(times, flight.t, axis) for axis in flight.pos.T])
    ahead = np.array(rotate(Quat(*flight.quat[0]), Vec(1.0, 0.0, 0.0)))
    with progress_bar("video", len(times)) as update:
        for done, sample in enumerate(np.searchsorted(flight.t, times)):
            ahead = 0.85 * ahead + 0.15 * flight.vel[sample]
            pos, quat = Vec(*places[done]), Quat(*flight.quat[sample])
            frame = _frame(gates, ground_z, pos, quat, level(math.atan2(ahead[1], ahead[0])))
            text = f"{times[done]:5.2f} s  {speeds[sample]:4.1f} m/s"
            cv2.putText(frame, text, (12, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.7, _INK, 2, cv2.LINE_AA)
            writer.write(frame)
            update(done + 1, "")
    writer.release()
