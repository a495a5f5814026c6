"""The track file, and the tracks that are built in."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from tracks.base.errors import InputError
from tracks.base.jsonfile import read_json
from tracks.base.values import describe
from tracks.base.writing import write_file
from tracks.obstacles import Box, Cylinder, Obstacle, Sphere
from tracks.space import Orientation, Point
from tracks.track import Gate, Start, Track

FORMAT_VERSION = 1
DEFAULT_TRACK = "Soccer_Field_Easy"
BUILTIN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.json"))}
_NOT_LEVELS = ("Split_S",)
"""The real simulator has no level for these built-in tracks."""
_SHAPES: dict[str, type[Obstacle]] = {"box": Box, "cylinder": Cylinder, "sphere": Sphere}


# These give the JSON its shape. What they build checks the values, while msgspec can still say
# where in the document a wrong one stands.
class _GateEntry(Struct, forbid_unknown_fields=True):
    position: Point
    orientation_wxyz: Orientation | None = None
    heading_deg: float | None = None
    width: float = Gate.width
    height: float = Gate.height
    depth: float = Gate.depth

    def __post_init__(self) -> None:
        self.to_gate()

    def to_gate(self) -> Gate:
        """Build the gate that the entry describes."""
        orientation = self.orientation_wxyz or Gate.orientation_wxyz
        size = (self.width, self.height, self.depth)
        return Gate(self.position, orientation, *size, heading_deg=self.heading_deg)


class _StartEntry(Struct, forbid_unknown_fields=True):
    position: Point
    yaw_deg: float = Start.yaw_deg


class _ObstacleEntry(Struct, forbid_unknown_fields=True, tag_field="shape"):
    position: Point

    def __post_init__(self) -> None:
        self.to_obstacle()

    def to_obstacle(self) -> Obstacle:
        """Build the obstacle that the entry describes."""
        return _SHAPES[str(self.__struct_config__.tag)](*astuple(self))


class _BoxEntry(_ObstacleEntry, tag="box"):
    size: Point
    orientation_wxyz: Orientation = Box.orientation_wxyz


class _CylinderEntry(_ObstacleEntry, tag="cylinder"):
    radius: float
    height: float


class _SphereEntry(_ObstacleEntry, tag="sphere"):
    radius: float


class TrackDocument(Struct, forbid_unknown_fields=True):
    """This is a track as JSON holds it, in a file of its own or inside another."""

    start: _StartEntry
    gates: list[_GateEntry]
    name: str = ""
    source: str = Track.source
    floor_z: float | None = Track.floor_z
    ceiling_z: float | None = Track.ceiling_z
    laps: int = Track.laps
    corridor_m: float = Track.corridor_m
    obstacles: tuple[_BoxEntry | _CylinderEntry | _SphereEntry, ...] = ()
    version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        self.to_track()

    def to_track(self) -> Track:
        """Build the track that the document describes."""
        start = Start(self.start.position, self.start.yaw_deg)
        gates = tuple(entry.to_gate() for entry in self.gates)
        return Track(
            self.name,
            start,
            gates,
            self.floor_z,
            self.ceiling_z,
            self.source,
            self.laps,
            self.corridor_m,
            tuple(entry.to_obstacle() for entry in self.obstacles),
        )


def to_document(track: Track) -> dict[str, Any]:
    """Return the track in the form that `TrackDocument` reads, ready for `json.dumps`."""
    document = {"version": FORMAT_VERSION, **asdict(replace(track, obstacles=()))}
    document["obstacles"] = [
        {"shape": type(obstacle).__name__.lower(), **vars(obstacle)} for obstacle in track.obstacles
    ]
    return document


def save_track(track: Track, path: Path) -> None:
    """Write a track file, with one gate or obstacle to a line.

    Args:
        track: The track to store.
        path: Where to write it. Missing folders are made.

    Raises:
        InputError: A file is there already, or the path cannot be written to.
        RacerError: The disk is full.
    """
    members = []
    for key, value in to_document(track).items():
        text = json.dumps(value)
        if key in ("gates", "obstacles") and value:
            entries = ",\n".join(f"    {json.dumps(entry)}" for entry in value)
            text = f"[\n{entries}\n  ]"
        members.append(f"  {json.dumps(key)}: {text}")
    write_file(path, "{\n" + ",\n".join(members) + "\n}\n")


def builtin_name(name: str) -> str | None:
    """Return the usual spelling of a built-in track's name in any letter case, or else None."""
    return next((known for known in BUILTIN if known.lower() == name.lower()), None)


def level_name(name: str) -> str | None:
    """Return what `builtin_name` does, but only for a track that is a level of ADRL."""
    known = builtin_name(name)
    return None if known in _NOT_LEVELS else known


def load_track(name_or_path: str | Path = DEFAULT_TRACK) -> Track:
    """Return a built-in track, or the track in a file.

    Args:
        name_or_path: The name of a built-in track in any letter case, or a track file's path.

    Raises:
        InputError: There is no such track, or its file is not valid.
    """
    if not isinstance(name_or_path, str | os.PathLike):
        raise InputError(f"Give a track's name or its file, not {describe(name_or_path)}.")
    name = builtin_name(str(name_or_path))
    path = BUILTIN[name] if name else Path(name_or_path)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        raise InputError(
            f"Unknown track {str(name_or_path)!r}. Give a file or one of {', '.join(BUILTIN)}."
        )
    document = read_json(path, TrackDocument, "track", FORMAT_VERSION)
    document.name = document.name or path.stem
    return document.to_track()
