"""The level that the mock has loaded: its gates, their names and noisy poses, and two pads."""

import math
import random
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from offline.mock.options import Options
from offline.mock.quirks import Quirk
from offline.mock.start_box import with_start_box
from racer.adrl.structs import Pose, Quaternion, Vector
from tracks.base.arrays import Array
from tracks.base.vectors import level
from tracks.courses import Courses, pack, pack_gates
from tracks.scenery import obstacles_near
from tracks.track import PAD_OVER_FLOOR_M, Gate, Track

START_BLOCK = "StartBlock"
GROUND = "Ground"
SKY = "Sky"
OBSTACLE = "Obstacle"
_NOISE_M = 3.0
_ON_SURFACE_M = 0.01
_SUFFIXES = {"Soccer_Field_Easy": {10: "_21", 11: "_23"}}
"""These gates have a suffix in ADRL, by a listing in github.com/rachthree/AirSim_NeurIPS."""


class Level:
    """A level is a track as it stands in the simulator, where scripts may change it.

    Attributes:
        track: The track as it was loaded.
        gates: Each frame as it stands now, by its number, which is the index of its first pass.
        noisy_gates: The gates as they are told to a client that asks for noise.
        gate_numbers: Each gate's number, by its name, in the order in which the names are listed.
        segmentation_ids: Each mesh's ID in a segmentation image, by its name.
        courses: The drones' courses. They are changed in place, so a running race follows.
    """

    def __init__(self, track: Track, options: Options, rng: np.random.Generator) -> None:
        self.track = track
        self.gates = dict(track.frames)
        self.noisy_gates = track.frames
        self.gate_numbers = _name_gates(track)
        if Quirk.SHUFFLED_NAMES in options.quirks:
            self.gate_numbers = _shuffled_names(list(track.frames))
        gate_names = {number: name for name, number in self.gate_numbers.items()}
        self._solid_names = [*(gate_names[number] for number in self.gates), START_BLOCK]
        meshes = [GROUND, *self._solid_names, *options.settings.vehicles, OBSTACLE]
        self.segmentation_ids = {SKY: 0} | {name: 1 + n % 255 for n, name in enumerate(meshes)}
        self.courses = _with_pads(track, len(options.settings.vehicles))
        self._usual_pads = self.courses.rows.copy()
        self._has_start_box = Quirk.START_BOX in options.quirks
        self._rng = rng
        if Quirk.WITHHELD_POSES in options.quirks:
            self.draw_noise()

    def solids(self) -> Courses:
        """Return what there is to hit, which is each frame once, the scenery, and any start box."""
        rows = self.courses.rows.copy()
        rows["count"] = len(self.gates)
        frames = Courses(self.courses.gates[list(self.gates)], rows, self.courses.scenery)
        return with_start_box(frames) if self._has_start_box else frames

    def solid_touched(self, solids: Courses, point: Array, normal: Array) -> str:
        """Return the name of what was hit at this global point, given what `solids` returned."""
        gates, rows, scenery = solids
        if len(obstacles_near(scenery, point, point, _ON_SURFACE_M)):
            return OBSTACLE
        gaps = np.linalg.norm(gates["centre"] - point, axis=1) - gates["bounding_radius"]
        plane = rows["floor" if normal[2] < 0 else "ceiling"][0]
        if abs(normal[2]) == 1 and abs(plane - point[2]) < _ON_SURFACE_M:
            return GROUND if normal[2] < 0 else "Ceiling"
        return self._solid_names[int(gaps.argmin())]

    def start_block(self) -> Pose:
        """Return the pose of the block under the pads. Like a gate's, its Y axis points ahead."""
        start = self.track.start
        middle = np.mean([start.position, start.beside().position], axis=0)
        middle[2] += PAD_OVER_FLOOR_M
        return Pose(Vector.of(middle), Quaternion.of(level(math.radians(start.yaw_deg - 90))))

    def ids_as_drawn(self) -> Array:
        """Return the segmentation IDs of the sky, the ground, the obstacles and each frame."""
        names = (SKY, GROUND, OBSTACLE, *self._solid_names)
        return np.array([self.segmentation_ids[name] for name in names])

    def change_gate(self, number: int, gate: Gate) -> None:
        """Replace a gate. A script may put it anywhere, even where a track file could not."""
        self.gates[number] = gate
        moved = pack_gates(self.track.gates_on(self.gates) * self.track.laps)
        moved[["frame", "lap"]] = self.courses.gates[["frame", "lap"]]
        self.courses.gates[:] = moved

    def assign_pads(self, swapped: bool) -> None:
        """Give each drone its usual pad, or the other's."""
        self.courses.rows[:] = self._usual_pads[::-1] if swapped else self._usual_pads

    def draw_noise(self) -> None:
        """Draw every gate's noisy pose anew."""
        self.noisy_gates = {number: self._noisy(gate) for number, gate in self.gates.items()}

    def _noisy(self, gate: Gate) -> Gate:
        """Return the gate exactly 3 m off, and with a useless orientation, as ADRL does."""
        shift = self._rng.uniform(-1, 1, 3)
        turn = Rotation.from_quat(self._rng.random(4))
        turned = Rotation.from_quat(gate.orientation_wxyz, scalar_first=True) * turn
        return replace(
            gate,
            position=Vector.of(gate.position + _NOISE_M * shift / np.linalg.norm(shift)).xyz,
            orientation_wxyz=Quaternion.of(turned.as_quat(scalar_first=True)).wxyz,
        )


def _with_pads(track: Track, vehicles: int) -> Courses:
    """The second pad is to the right of the first, as in ADRL's race logs."""
    courses = pack([track]).take(np.zeros(vehicles, int))
    courses.rows["pad"][1::2] = track.start.beside().position
    return courses


def _name_gates(track: Track) -> dict[str, int]:
    """Name the gates as ADRL's levels do, in rising order and padded so that they sort as text."""
    digits = max(len(str(max(track.frames))), 2)
    suffixes = _SUFFIXES.get(track.name, {})
    return {f"Gate{n:0{digits}}{suffixes.get(n, '')}": n for n in track.frames}


def _shuffled_names(numbers: list[int]) -> dict[str, int]:
    """Name the gates as an early build did: unpadded, many with a suffix, and in no order."""
    rng = random.Random(len(numbers))
    names = {n: f"Gate{n}" + (f"_{rng.randrange(30)}" if n % 3 else "") for n in numbers}
    return {names[number]: number for number in rng.sample(numbers, len(numbers))}
