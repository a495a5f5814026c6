"""Recognise a known track among a simulator's gates, which come without floor, ceiling or laps."""

import math
import warnings
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.courses import pack_gates
from tracks.files import BUILTIN, load_track
from tracks.shapes import gate_axes
from tracks.track import PAD_OVER_FLOOR_M, Gate, Track, waypoints

SAME_PLACE_M = 0.1
_SAME_AXIS_COSINE = math.cos(math.radians(5))
_SAME_PAD_HEIGHT_M = 0.5
_LEVEL_COURSE_M = 2.0


def same_centres(one: Track, other: Track) -> bool:
    """Return whether two tracks have their passes in the same places and the same order."""
    return _same_places(one.passes, other.passes)


def _has_frames_of(measured: Track, known: Track) -> bool:
    """A simulator lists each frame once, in the order of their first passes."""
    return _same_places(measured.gates, known.frames.values())


def _same_places(some: Collection[Gate], others: Collection[Gate]) -> bool:
    return len(some) == len(others) and all(
        math.dist(a.position, b.position) <= SAME_PLACE_M for a, b in zip(some, others, strict=True)
    )


def fits_within(tuned: Track, raced: Track) -> bool:
    """Return whether a line through the gates of `tuned` also goes through those of `raced`."""
    return len(tuned.passes) == len(raced.passes) and _packed_gates_fit(
        pack_gates(tuned.passes), pack_gates(raced.passes)
    )


def _packed_gates_fit(tuned: Array, raced: Array) -> bool:
    """Return whether a line through the `GATE`s of `tuned` also goes through those of `raced`."""
    if len(tuned) != len(raced):
        return False
    if np.linalg.norm(tuned["centre"] - raced["centre"], axis=1).max() > SAME_PLACE_M:
        return False
    cosines = (gate_axes(tuned) * gate_axes(raced)).sum(axis=-1)
    shrunk = (tuned["half_size"] - raced["half_size"])[:, ::2]
    return bool(cosines.min() >= _SAME_AXIS_COSINE and shrunk.max() < 1e-4)


def identify(measured: Track) -> Track | None:
    """Return the built-in track that has these gates, or None."""
    return next(
        (known for known in map(load_track, BUILTIN) if _has_frames_of(measured, known)), None
    )


def with_surroundings(measured: Track, given: Track | None) -> Track:
    """Return `measured` with what the user's track or a built-in one adds to those gates.

    That is its name, floor, ceiling, obstacles and corridor, and its laps and repeated passes. If
    neither has these gates, a warning says what is assumed.
    """
    pad_z = measured.start.position[2]
    heights = [z for _, _, z in waypoints(measured.start, measured.gates)]
    if given and not _has_frames_of(measured, given):
        floor_z = math.inf if given.floor_z is None else given.floor_z
        ceiling_z = -math.inf if given.ceiling_z is None else given.ceiling_z
        mismatch = f"The simulator's gates are not those of {given.name}"
        if not ceiling_z < min(heights) <= max(heights) < floor_z:
            raise InputError(f"{mismatch}, and lie beyond its floor or ceiling. Check --track.")
        warnings.warn(f"{mismatch}. Racing them, with its floor and ceiling.", stacklevel=1)
        return replace(
            measured, floor_z=given.floor_z, ceiling_z=given.ceiling_z, obstacles=given.obstacles
        )

    if known := given or identify(measured):
        # The pad stands on the floor, so one that is a little off says the same of the other.
        shift = pad_z - known.start.position[2]
        if abs(shift) > _SAME_PAD_HEIGHT_M:
            shift = 0.0
        shifted = None if known.floor_z is None else known.floor_z + shift
        return replace(
            known,
            start=measured.start,
            gates=known.gates_on(dict(zip(known.frames, measured.gates, strict=True))),
            floor_z=shifted,
            source=measured.source,
        )

    if max(heights) - min(heights) > _LEVEL_COURSE_M:
        ground_z = None
        note = "The course is not level, so no floor is assumed"
    else:
        ground_z = max(
            pad_z + PAD_OVER_FLOOR_M, *(g.position[2] + g.height / 2 for g in measured.gates)
        )
        note = f"Assuming ground close under this level course, at z = {ground_z:.2f}"
    warnings.warn(f"{note}. A track file's floor_z sets it.", stacklevel=1)
    return replace(measured, floor_z=ground_z)
