"""Load a level, and read its gates from the simulator."""

import math
import re
import warnings
from contextlib import nullcontext, suppress
from typing import NamedTuple

from racer.adrl.structs import Pose, Vector
from racer.adrl.wire import Connection, RefusedError
from tracks.base.errors import InputError, RacerError
from tracks.base.progress import progress_bar
from tracks.files import BUILTIN, builtin_name, load_track
from tracks.matching import SAME_PLACE_M, identify, with_surroundings
from tracks.space import Point
from tracks.track import (
    DEFAULT_DRONE_RADIUS_M,
    DEPTH_M,
    FROM_SIMULATOR,
    MAX_GATES,
    OPENING_M,
    Gate,
    Start,
    Track,
)

LEVELS = (
    "Soccer_Field_Easy",
    "Soccer_Field_Medium",
    "ZhangJiaJie_Medium",
    "Building99_Hard",
    *(f"{stage}_Tier_{tier}" for stage in ("Qualifier", "Final") for tier in (1, 2, 3)),
)
_GATE_NAME = re.compile(r"Gate(\d+)(_\d+)?")
_LOAD_DEADLINE_S = 60.0
_GATES_DEADLINE_S = 10.0
_POLL_S = 0.25
_POLLS_WHILE_LOADING = 6
_POSE_TRIES = 20
_QUICKLY_READ_GATES = 50
_MIN_NOISE_M = 1.0
_MIN_SCALE = 2 * DEFAULT_DRONE_RADIUS_M / OPENING_M
_MAX_SCALE = 20.0


class Level(NamedTuple):
    """A level has its gates as they were read, and the name or track that the user asked for."""

    gate_names: dict[int, str]
    gates: tuple[Gate, ...]
    wanted: Track | str | None

    def track_from(self, start: Start) -> Track:
        """Return the track from that start, with a floor and a ceiling where they can be told."""
        asked = self.wanted if isinstance(self.wanted, str) else "unnamed"
        name = builtin_name(asked) or asked
        measured = Track(name, start, self.gates, source=FROM_SIMULATOR)
        if name in BUILTIN and (known := identify(measured)) and known.name != name:
            raise RacerError(f"The simulator stayed in {known.name}. Is {name} installed?")
        return with_surroundings(measured, self.wanted if isinstance(self.wanted, Track) else None)


class Scene:
    """A scene reads what stands in the level. Poses are in the global frame, without noise."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._noise_argument: tuple[bool, ...] = (False,)
        self._scale_calls = ["simGetObjectScaleInternal", "simGetObjectScale"]

    def load_level(self, name: str) -> None:
        """Load a level, and return once its gates are all there."""
        name = next((level for level in LEVELS if level.lower() == name.lower()), name)
        before = self.landmarks()
        loaded = self._connection.call("simLoadLevel", name, deadline_s=_LOAD_DEADLINE_S)
        deadline = self._connection.clock.perf_counter() + _GATES_DEADLINE_S
        earlier = None
        while loaded and self._connection.clock.perf_counter() < deadline:
            if (names := self.gate_names()) and names == earlier:
                # A bad name may be answered with true, and leave the level as it was.
                if name in LEVELS or self.landmarks() != before:
                    return
                break
            earlier = names
            self._connection.clock.sleep(_POLL_S)
        raise (RacerError if name in LEVELS else InputError)(
            f"The simulator has no level {name!r} with gates. Check that its level files are "
            f"installed, or give a track file or one of {', '.join(LEVELS)}."
        )

    def has_gates(self) -> bool:
        """Return whether the level has gates. One that has just been loaded may show none yet."""
        for _ in range(_POLLS_WHILE_LOADING):
            if self.gate_names():
                return True
            self._connection.clock.sleep(_POLL_S)
        return False

    def shows(self, level: str) -> bool:
        """Return whether that level is loaded already. Only a built-in one can be recognised."""
        if not builtin_name(level):
            return False
        known = list(load_track(level).frames.values())
        return len(self.gate_names()) == len(known) and all(
            math.dist(pose.position.xyz, gate.position) <= SAME_PLACE_M
            for pose, gate in zip(self.landmarks(), (known[0], known[-1]), strict=False)
        )

    def landmarks(self) -> list[Pose]:
        """Return the first and last gates' poses, which tell one level from another."""
        names = list(self.gate_names().values())
        return [self.pose(name) for name in names[:1] + names[-1:]]

    def gate_names(self) -> dict[int, str]:
        """Return the gates' names by their numbers, sorted, as the simulator keeps no order."""
        names: dict[int, str] = {}
        for name in self._connection.get(list[str], "simListSceneObjects", "Gate.*"):
            if match := _GATE_NAME.fullmatch(name):
                twin = names.setdefault(int(match[1]), name)
                if twin != name:
                    raise RacerError(f"Gates {twin} and {name} share a number. Reload the level.")
        return dict(sorted(names.items()))

    def read_level(self, wanted: Track | str | None) -> Level:
        """Read the gates that are there, and read them again if the level was still loading."""
        while True:
            listed_at = self._connection.clock.perf_counter()
            names = self.gate_names()
            gates = self._gates(list(names.values()))
            self._connection.clock.sleep(
                max(listed_at + _POLL_S - self._connection.clock.perf_counter(), 0)
            )
            if self.gate_names() == names:
                return Level(names, gates, wanted)

    def _gates(self, names: list[str]) -> tuple[Gate, ...]:
        """Read these gates. Each takes two of the simulator's frames."""
        if len(names) > MAX_GATES:
            raise RacerError(f"The level has {len(names)} gates, and the limit is {MAX_GATES}.")
        poses = []
        scales = []
        is_long = len(names) > _QUICKLY_READ_GATES
        with progress_bar("gates", len(names)) if is_long else nullcontext() as update:
            for name in names:
                poses.append(self.pose(name))
                scales.append(self._scale(name))
                if update:
                    update(len(poses), "")
        if None in scales:
            warnings.warn(
                f"The simulator gave no usable size for {scales.count(None)} of the gates; "
                f"taking their openings as {OPENING_M} m.",
                stacklevel=1,
            )
        return tuple(
            Gate(
                pose.position.xyz,
                pose.orientation.wxyz,
                width=OPENING_M * scale.x_val,
                height=OPENING_M * scale.z_val,
                depth=DEPTH_M * scale.y_val,
            )
            for pose, scale in zip(poses, (s or Vector(1, 1, 1) for s in scales), strict=True)
        )

    def pose(self, name: str) -> Pose:
        """Return an object's pose. ADRL answers NaN now and then, so this asks again."""
        for _ in range(_POSE_TRIES):
            try:
                pose = self._connection.get(Pose, "simGetObjectPose", name, *self._noise_argument)
            except RefusedError:
                if not self._noise_argument:
                    raise
                self._noise_argument = ()  # Some builds take the name alone.
                continue
            if math.isfinite(sum(pose.position.xyz)) and math.hypot(*pose.orientation.wxyz) > 0.5:
                return pose
        raise RacerError(
            f"The simulator keeps giving NaN for the pose of {name}. Reload the level."
        )

    def pose_noise(self, name: str) -> Point | None:
        """Return how far the latest race's noise moves a gate, or None if that cannot be told."""
        if not self._noise_argument:
            return None
        noisy, true = (
            self._connection.get(Pose, "simGetObjectPose", name, add_noise).position
            for add_noise in (True, False)
        )
        noise = Vector.of(a - b for a, b in zip(noisy.xyz, true.xyz, strict=True)).xyz
        return noise if math.hypot(*noise) > _MIN_NOISE_M else None

    def _scale(self, name: str) -> Vector | None:
        """Return a gate's scale, or None. Either call may be missing, or may answer garbage."""
        for method in self._scale_calls:
            with suppress(RefusedError):
                scale = self._connection.get(Vector, method, name)
                sizes_fit = all(_MIN_SCALE < s < _MAX_SCALE for s in (scale.x_val, scale.z_val))
                if sizes_fit and 0 < scale.y_val < _MAX_SCALE:
                    return scale
        return None
