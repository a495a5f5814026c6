"""The tracks that `lookahead` trains on."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from tracks.circuits import random_circuits
from tracks.generator import TRAINING, random_track, random_tracks
from tracks.spacing import heights_spanned, is_clear
from tracks.track import MAX_GATE_SIZE_M, PAD_OVER_FLOOR_M, Gate, Track, upright

_CIRCUIT_SHARE = 0.1
_KNOT_SHARE = 0.1
_CROSSED_SHARE = 0.1
_SHORT_SHARE = 0.35
_SHORT_GATES = 5
"""A short track has as many hard legs as a long one, so more of the time is spent on them."""
_LOW_FLOOR_SHARE = 0.25
_VARIANTS = 256
_LARGEST_SCALE = 2.0
_PAD_SHIFT_M = 0.3


def general_pool(count: int, seed: int, stream: int = TRAINING) -> list[Track]:
    """Return random tracks of every kind in random order, and no real one.

    In some, the floor comes up to the lowest frame, since real gates stand on the ground.
    """
    rng = np.random.default_rng([seed, stream, *b"pool"])
    tracks = random_circuits(int(_CIRCUIT_SHARE * count), seed, stream)
    knots = rng.integers(2, _SHORT_GATES, int(_KNOT_SHARE * count))
    tracks += [random_track(rng, _SHORT_GATES + 1, knot) for knot in knots.tolist()]
    tracks += [random_track(rng, _SHORT_GATES) for _ in range(int(_SHORT_SHARE * count))]
    tracks += [_crossed(rng) for _ in range(int(_CROSSED_SHARE * count))]
    tracks += random_tracks(count - len(tracks), seed, stream)
    return [
        _on_the_ground(tracks[index], rng) if rng.random() < _LOW_FLOOR_SHARE else tracks[index]
        for index in rng.permutation(count)
    ]


def _crossed(rng: np.random.Generator) -> Track:
    """Return a short track whose last gate stands in the way of an earlier leg."""
    while True:
        track = random_track(rng, _SHORT_GATES - 1)
        leg = rng.integers(len(track.gates) - 1)
        start, end = (np.array(gate.position) for gate in track.gates[leg : leg + 2])
        x, y, z = (start + (end - start) * rng.uniform(0.1, 0.9) + rng.normal(0, 1, 3)).tolist()
        gate = Gate((x, y, z), upright(*rng.normal(size=2).tolist()))
        if is_clear(gate, track.gates, track.start.position):
            return replace(track, gates=(*track.gates, gate), floor_z=None, ceiling_z=None)


def _on_the_ground(track: Track, rng: np.random.Generator) -> Track:
    lowest = heights_spanned(track.gates)[1] + rng.uniform(0, 0.6)
    is_upright = all(
        abs(gate.orientation_wxyz[1]) + abs(gate.orientation_wxyz[2]) < 1e-6 for gate in track.gates
    )
    floor_z = max(lowest, track.start.position[2] + PAD_OVER_FLOOR_M)
    return replace(track, floor_z=floor_z) if is_upright else track


def _enlarged(gate: Gate, scale: float) -> Gate:
    sizes = (gate.width, gate.height, gate.depth)
    width, height, depth = (min(size * scale, MAX_GATE_SIZE_M) for size in sizes)
    return replace(gate, width=width, height=height, depth=depth)


def varied(track: Track, scale: float, lower_m: float) -> Track:
    """Return the track with its gates scaled, and its pad and floor both `lower_m` lower."""
    x, y, z = track.start.position
    if (scale, lower_m) == (1, 0):
        return track
    gates = [_enlarged(gate, scale) for gate in track.gates]
    return replace(
        track,
        start=replace(track.start, position=(x, y, z + lower_m)),
        gates=tuple(gates),
        floor_z=None if track.floor_z is None else track.floor_z + lower_m,
    )


def on_either_pad(track: Track) -> list[Track]:
    """Return the track, and then the same from the second drone's pad if that is clear of gates."""
    beside = replace(track, start=track.start.beside())
    is_clear_pad = all(is_clear(gate, [], beside.start.position) for gate in track.gates)
    return [track, beside] if is_clear_pad else [track]


def specialist_pool(track: Track, seed: int) -> list[Track]:
    """Return variants of the track: as it is, and as the real simulator may turn out to have it."""
    rng = np.random.default_rng(seed)
    starts = on_either_pad(track)
    may_grow = all(_has_room(varied(each, _LARGEST_SCALE, 0)) for each in starts)
    scales = np.where(
        rng.random(_VARIANTS) < 0.2 * may_grow, rng.uniform(1, _LARGEST_SCALE + 0.1, _VARIANTS), 1
    )
    shifts = np.where(
        rng.random(_VARIANTS) < 0.4, rng.uniform(-1.1, 1.1, _VARIANTS) * _PAD_SHIFT_M, 0
    )
    scales[: len(starts)] = 1  # The first are always cloned and validated.
    shifts[: len(starts)] = 0
    return [varied(*variant) for variant in zip(cycle(starts), scales, shifts, strict=False)]


def _has_room(track: Track) -> bool:
    frames = list(track.frames.values())
    return all(is_clear(gate, frames[:n], track.start.position) for n, gate in enumerate(frames))
