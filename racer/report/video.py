"""A flight as an H.264 MP4, which browsers play: the chase view beside the drone's own."""

import math
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from policies.control.aids import Mode
from racer.chase_view import HEIGHT, WIDTH, both_views
from racer.drawing import ground_under
from racer.report.flights import Flight
from racer.report.incidents import Incident, incidents_of
from racer.wording import flown_by
from tracks.base.arrays import Array
from tracks.base.progress import progress_bar
from tracks.base.text import printable
from tracks.base.vectors import Quat, Vec, level, rotate
from tracks.base.writing import writing
from tracks.courses import pack_gates
from tracks.scenery import tree_of

_FPS = 25
_INK = (20, 20, 20)
_ALARM = (30, 30, 230)
_ALARM_S = 0.6
"""A contact or a missed gate is shown for this long."""
_PIXEL_FORMAT = "yuv420p"
"""Every browser decodes this one."""
_INDEX_FIRST = {"movflags": "faststart"}
"""With the index at the front of the file, a browser plays it while it loads."""


def caption(flight: Flight, time_s: float) -> tuple[str, str]:
    """Return a frame's two lines: the time, the speed and who flies, then who flew the race."""
    sample = np.searchsorted(flight.t, time_s, "right") - 1
    now = f"{time_s:5.2f} s  {np.linalg.norm(flight.vel[sample]):4.1f} m/s"
    if not np.isnan(mode := flight.modes[sample]):
        now += f"  {Mode(mode).name.lower()}"
    # OpenCV's font has only ASCII.
    return now, printable(f"Flown by: {flown_by(flight.result)} ({flight.racer})", "ascii")


def _draw_alarm(frame: Array, incidents: list[Incident]) -> None:
    """Edge the frame in red, and name the incidents along its foot."""
    corner = (2 * WIDTH, HEIGHT)
    cv2.rectangle(frame, (0, 0), corner, _ALARM, 12)
    cv2.rectangle(frame, (0, HEIGHT - 32), corner, _ALARM, cv2.FILLED)
    words = "; ".join(incident.text for incident in incidents)
    _write(frame, words, HEIGHT - 10, 0.7, (255, 255, 255))


def _write(frame: Array, text: str, row: int, scale: float, bgr: tuple[int, ...] = _INK) -> None:
    thickness = round(2.5 * scale)
    cv2.putText(
        frame, text, (12, row), cv2.FONT_HERSHEY_SIMPLEX, scale, bgr, thickness, cv2.LINE_AA
    )


def _frames(flight: Flight, times: Array) -> Iterator[Array]:
    gates = pack_gates(list(flight.track.frames.values()) if flight.track else [])
    scenery = tree_of(flight.track.obstacles if flight.track else ())
    ground_z = ground_under(flight.track.floor_z if flight.track else None, flight.pos[:, 2].max())
    positions = np.column_stack([np.interp(times, flight.t, axis) for axis in flight.pos.T])
    ahead = np.array(rotate(Quat(*flight.quat[0]), Vec(1.0, 0.0, 0.0)))
    incidents = incidents_of(flight)
    for time_s, pos, sample in zip(times, positions, np.searchsorted(flight.t, times), strict=True):
        ahead = 0.85 * ahead + 0.15 * flight.vel[sample]
        heading = level(math.atan2(ahead[1], ahead[0]))
        frame = both_views(gates, scenery, ground_z, Vec(*pos), Quat(*flight.quat[sample]), heading)
        now, whole_race = caption(flight, time_s)
        _write(frame, now, 28, 0.7)
        _write(frame, whole_race, 50, 0.45)
        if recent := [each for each in incidents if 0 <= time_s - each.time_s < _ALARM_S]:
            _draw_alarm(frame, recent)
        yield frame


def write_video(flight: Flight, path: Path) -> None:
    """Write the flight to a new MP4 file, whole or not at all. It ends on the last sample."""
    intervals = math.ceil((flight.t[-1] - flight.t[0]) * _FPS)
    times = np.minimum(flight.t[0] + np.arange(intervals + 1) / _FPS, flight.t[-1])
    with (
        writing(path) as scratch,
        progress_bar("video", len(times)) as update,
        # FFmpeg would take a relative path with a colon for a URL.
        av.open(str(scratch.absolute()), "w", options=_INDEX_FIRST) as container,
    ):
        stream = container.add_stream("libx264", _FPS, options={"preset": "ultrafast"})
        stream.codec_context.width = 2 * WIDTH
        stream.codec_context.height = HEIGHT
        stream.codec_context.pix_fmt = _PIXEL_FORMAT
        stream.codec_context.thread_type = "FRAME"  # It encodes while the next frame is drawn.
        for done, frame in enumerate(_frames(flight, times), 1):
            # OpenCV converts colours faster than FFmpeg does.
            yuv: Array = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(yuv, _PIXEL_FORMAT)))
            update(done, "")
        container.mux(stream.encode())  # The encoder still holds the last frames.
