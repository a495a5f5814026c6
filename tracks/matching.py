"""Recognise a known track among gates read from a simulator, which knows no floor or ceiling."""

import math
import warnings
from dataclasses import replace

import numpy as np

from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.courses import pack_gates
from tracks.files import BUILTIN, load_track
from tracks.track import PAD_OVER_FLOOR_M, Track

SAME_PLACE_M = 0.1
_SAME_AXIS_COSINE = math.cos(math.radians(5))
_SAME_PAD_HEIGHT_M = 0.5
_LEVEL_COURSE_M = 2.0


def same_centres(one: Track, other: Track) -> bool:
    return len(one.gates) == len(other.gates) and all(
        math.dist(a.position, b.position) <= SAME_PLACE_M
        for a, b in zip(one.gates, other.gates, strict=True)
    )


def fits_within(tuned: Track, raced: Track) -> bool:
    """Whether a line through the gates of `tuned` also goes through those of `raced`."""
    return len(tuned.gates) == len(raced.gates) and packed_gates_fit(
        pack_gates(tuned.gates), pack_gates(raced.gates)
    )


def packed_gates_fit(ours: Array, theirs: Array) -> bool:
    """The same as `fits_within`, for two arrays of `GATE`s."""
    if len(ours) != len(theirs):
        return False
    if np.linalg.norm(ours["centre"] - theirs["centre"], axis=1).max() > SAME_PLACE_M:
        return False
    cosines = [(ours[axis] * theirs[axis]).sum(axis=1) for axis in ("across", "normal", "down")]
    shrunk = (ours["half_size"] - theirs["half_size"])[:, ::2]
    return bool(np.min(cosines) >= _SAME_AXIS_COSINE and shrunk.max() < 1e-4)


def identify(seen: Track) -> Track | None:
    """The built-in track that has these gates."""
    return next((known for known in map(load_track, BUILTIN) if same_centres(seen, known)), None)


def with_surroundings(seen: Track, given: Track | None) -> Track:
    """`seen`, with the name, floor and ceiling of the user's track or a matching built-in."""
    pad_z = seen.start.position[2]
    heights = [pad_z, *(gate.position[2] for gate in seen.gates)]
    if given and not same_centres(seen, given):
        floor_z = math.inf if given.floor_z is None else given.floor_z
        ceiling_z = -math.inf if given.ceiling_z is None else given.ceiling_z
        mismatch = f"The simulator's gates are not those of {given.name}"
        if not ceiling_z < min(heights) <= max(heights) < floor_z:
            raise InputError(f"{mismatch}, and lie beyond its floor or ceiling. Check --track.")
        warnings.warn(f"{mismatch}. Racing them, with its floor and ceiling.", stacklevel=1)
        return replace(seen, floor_z=given.floor_z, ceiling_z=given.ceiling_z)

    if known := given or identify(seen):
        # The pad stands on the floor, so one that is a little off says the same of the other.
        lower = pad_z - known.start.position[2]
        lower *= abs(lower) <= _SAME_PAD_HEIGHT_M
        shifted = None if known.floor_z is None else known.floor_z + lower
        return replace(seen, name=known.name, floor_z=shifted, ceiling_z=known.ceiling_z)

    if max(heights) - min(heights) > _LEVEL_COURSE_M:
        note, ground_z = "The course is not level, so no floor is assumed", None
    else:
        ground_z = max(
            pad_z + PAD_OVER_FLOOR_M, *(g.position[2] + g.height / 2 for g in seen.gates)
        )
        note = f"Assuming ground close under this level course, at z = {ground_z:.2f}"
    warnings.warn(f"{note}. A track file's floor_z sets it.", stacklevel=1)
    return replace(seen, floor_z=ground_z)
