"""The level that the mock has loaded: its gates, their names and noisy poses, and two pads."""

import random
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from offline.mock.options import Options
from offline.mock.quirks import Quirk
from offline.mock.start_box import with_start_box
from offline.mock.vehicle import VEHICLES
from racer.adrl.structs import Quaternion, Vector
from tracks.courses import Courses, pack, pack_gates
from tracks.track import Gate, Track

_NOISE_M = 3.0


class Level:
    """A level is a track as it stands in the simulator, where scripts may change it.

    Attributes:
        track: The track as it was loaded.
        gates: Each frame as it stands now, by its number, which is the index of its first pass.
        noisy_gates: The gates as they are told to a client that asks for noise.
        gate_numbers: Each gate's number, by its name, in the order in which the names are listed.
        courses: The two drones' courses. They are changed in place, so a running race follows.
    """

    def __init__(self, track: Track, options: Options, rng: np.random.Generator) -> None:
        self.track = track
        self.gates = dict(track.frames)
        self.noisy_gates = track.frames
        self.gate_numbers = _name_gates(list(track.frames), True)
        self.courses = _with_two_pads(track)
        self._usual_pads = self.courses.rows.copy()
        self._has_start_box = Quirk.START_BOX in options.quirks
        self._rng = rng
        if Quirk.WITHHELD_POSES in options.quirks:
            self.draw_noise()

    def solids(self) -> Courses:
        """Return what there is to hit, which is each frame once, and perhaps the start box."""
        rows = self.courses.rows.copy()
        rows["count"] = len(self.gates)
        frames = Courses(self.courses.gates[list(self.gates)], rows)
        return with_start_box(frames) if self._has_start_box else frames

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


def _with_two_pads(track: Track) -> Courses:
    """drone_2's pad is to the right of drone_1's, as in ADRL's race logs."""
    courses = pack([track]).take(np.zeros(len(VEHICLES), int))
    courses.rows["pad"][1] = track.start.beside().position
    return courses


def _name_gates(numbers: list[int], padded: bool) -> dict[str, int]:
    """Name and list gates as Unreal does: some with a meaningless suffix, and in no order."""
    rng = random.Random(len(numbers))
    digits = max(len(str(numbers[-1])), 2) if padded else 1
    names = {n: f"Gate{n:0{digits}}" + (f"_{rng.randrange(30)}" if n % 3 else "") for n in numbers}
    return {names[number]: number for number in rng.sample(numbers, len(numbers))}
