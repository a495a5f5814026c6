"""The track file, and the real ADRL levels that are built in."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from tracks.errors import InputError
from tracks.jsonfile import read_json
from tracks.track import (
    DEPTH_M,
    DRONE_RADIUS_M,
    OPENING_M,
    Gate,
    Orientation,
    Point,
    Start,
    Track,
    upright,
)

FORMAT_VERSION = 1
DEFAULT_TRACK = "Soccer_Field_Easy"
BUILTIN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.json"))}
MAX_GATES = 10_000

# float32 resolves a millimetre up to 10 km from the origin.
_Number = Annotated[float, Meta(ge=-10_000, le=10_000)]
_Size = Annotated[float, Meta(gt=0, le=100)]


class _GateEntry(Struct, forbid_unknown_fields=True):
    position: tuple[_Number, _Number, _Number]
    orientation_wxyz: tuple[_Number, _Number, _Number, _Number] | None = None
    width: _Size = OPENING_M
    height: _Size = OPENING_M
    depth: _Size = DEPTH_M

    def __post_init__(self) -> None:
        if self.orientation_wxyz and math.hypot(*self.orientation_wxyz) < 1e-6:
            raise ValueError(
                "a zero quaternion is no orientation; leave it out for an upright gate"
            )
        if min(self.width, self.height) <= 2 * DRONE_RADIUS_M:
            raise ValueError(f"the opening is too small for the {2 * DRONE_RADIUS_M} m drone")


class _StartEntry(Struct, forbid_unknown_fields=True):
    position: tuple[_Number, _Number, _Number]
    yaw_deg: _Number = 0.0


class TrackDocument(Struct, forbid_unknown_fields=True):
    """A track as JSON holds it, in a file of its own or inside another."""

    start: _StartEntry
    gates: Annotated[list[_GateEntry], Meta(min_length=1, max_length=MAX_GATES)]
    name: str = ""
    source: str = ""
    floor_z: _Number | None = None
    ceiling_z: _Number | None = None
    version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        if len({gate.position for gate in self.gates}) < len(self.gates):
            raise ValueError("two gates stand in one place; a track is one lap")
        heights = [self.start.position[2], *(gate.position[2] for gate in self.gates)]
        if self.floor_z is not None and max(heights) > self.floor_z:
            raise ValueError("the start or a gate is under `floor_z` (z points down)")
        if self.ceiling_z is not None and min(heights) < self.ceiling_z:
            raise ValueError("the start or a gate is over `ceiling_z` (z points down)")

    def to_track(self) -> Track:
        points = [self.start.position, *(gate.position for gate in self.gates)]
        gates = tuple(
            Gate(
                gate.position,
                gate.orientation_wxyz or _on_bisector(points[index : index + 3]),
                gate.width,
                gate.height,
                gate.depth,
            )
            for index, gate in enumerate(self.gates)
        )
        start = Start(self.start.position, self.start.yaw_deg)
        return Track(self.name, start, gates, self.floor_z, self.ceiling_z, self.source)


def _on_bisector(points: list[Point]) -> Orientation:
    """Upright, between the leg in and the leg out (the last gate has only the first)."""
    legs = np.diff(points, axis=0)[:, :2]
    legs /= np.maximum(np.linalg.norm(legs, axis=1, keepdims=True), 1e-9)
    bisector = legs.sum(axis=0)
    return upright(*(bisector if np.linalg.norm(bisector) > 1e-6 else legs[0]))


def to_document(track: Track) -> dict[str, Any]:
    """What `TrackDocument` reads, ready for `json.dumps`."""
    return {"version": FORMAT_VERSION, **asdict(track)}


def save_track(track: Track, path: Path) -> None:
    """One gate to a line. It never replaces a file."""
    document = to_document(track)
    gates = ",\n".join(f"    {json.dumps(gate)}" for gate in document.pop("gates"))
    members = "".join(
        f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in document.items()
    )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(f'{{\n{members}  "gates": [\n{gates}\n  ]\n}}\n')
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another --out.") from error


def builtin_name(name: str) -> str | None:
    """ADRL's spelling of a built-in track's name, given in any letter case."""
    return next((known for known in BUILTIN if known.lower() == name.lower()), None)


def load_track(name_or_path: str | Path = DEFAULT_TRACK) -> Track:
    """A built-in track by name, or a track file."""
    name = builtin_name(str(name_or_path))
    path = BUILTIN[name] if name else Path(name_or_path)
    if not path.exists():
        raise InputError(
            f"Unknown track {str(name_or_path)!r}. Give a file or one of {', '.join(BUILTIN)}."
        )
    document = read_json(path, TrackDocument, "track", FORMAT_VERSION)
    document.name = document.name or path.stem
    return document.to_track()
