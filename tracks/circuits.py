"""Random ladders, loops and figure-eights, as people lay them out on a field.

A place on the map is a complex number, north + east × 1j, and so is a direction. Heights are over
the floor. A layout is drawn again until it is fair: its gates face their legs, and nothing stands
in the way of a leg.
"""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tracks.courses import pack_gates
from tracks.generator import EVALUATION
from tracks.spacing import CLEARANCE_M, heights_spanned, is_clear, plate_distance
from tracks.track import (
    OPENING_M,
    OUTER_RATIO,
    PAD_OVER_FLOOR_M,
    PADS_APART_M,
    Gate,
    Start,
    Track,
    upright,
)

_SPAWN_KEY = (1,)
"""This keeps the random numbers apart from those of `random_tracks` with the same seed."""
_FACING_COSINE = math.cos(math.radians(70))
_SHORTEST_LEG_M = 5.0
_LEG_BERTH_M = 1.5
"""A straight leg keeps this far from every frame but those at its ends."""
_LEG_SAMPLE_M = 0.25
_PAD_BERTH_M = CLEARANCE_M + PADS_APART_M
"""This leaves room for a second drone's pad too."""


class _Pass(NamedTuple):
    """This is one pass through an upright gate, with the unit direction in which it is flown."""

    place: complex
    height_m: float
    direction: complex


class _Style(NamedTuple):
    """All gates of a track have one size, and their centres vary over one range of heights."""

    opening_m: float
    lowest_m: float
    highest_m: float


_Layout = tuple[list[_Pass], int]
"""These are the passes of one lap, and the number of laps."""


def random_circuits(
    count: int, seed: int = 0, stream: int = EVALUATION, *, first: int = 0
) -> list[Track]:
    """Return `count` tracks of a seed's endless sequence, in which the three kinds take turns.

    Args:
        count: The number of tracks.
        seed: The same seed always gives the same tracks.
        stream: `EVALUATION`, `TRAINING` or `VALIDATION`, each of which has its own sequences.
        first: The place in the sequence of the first track that is returned.
    """
    tracks = []
    for n in range(first, first + count):
        rng = np.random.default_rng(np.random.SeedSequence([stream, seed, n], spawn_key=_SPAWN_KEY))
        kind, draw = _LAYOUTS[(seed + n) % len(_LAYOUTS)]
        tracks.append(replace(_fair_track(rng, draw), name=f"{kind}-{seed}-{n}"))
    return tracks


def _fair_track(
    rng: np.random.Generator, draw: Callable[[np.random.Generator, _Style], _Layout]
) -> Track:
    opening_m = OPENING_M if rng.random() < 0.5 else round(rng.uniform(1.4, 2.4), 1)
    lowest_m = OUTER_RATIO * opening_m / 2 + rng.uniform(0.1, 1.2)
    style = _Style(opening_m, lowest_m, lowest_m + rng.choice([0, 1.5, 4]))
    while True:
        passes, laps = draw(rng, style)
        pad = passes[0].place - passes[0].direction * _turn(rng, 20) * rng.uniform(5, 9)
        if _faces_legs([_Pass(pad, 0, passes[0].direction), *passes * min(laps, 2)]):
            track = _build(rng, style, pad, passes, laps)
            if _has_room(track):
                return track


def _turn(rng: np.random.Generator, most_deg: float) -> complex:
    """Return the factor that turns a direction by up to so many degrees, either way."""
    return cmath.rect(1, math.radians(rng.uniform(-most_deg, most_deg)))


def _unit(direction: complex) -> complex:
    return direction / abs(direction)


def _height(rng: np.random.Generator, style: _Style) -> float:
    return rng.uniform(style.lowest_m, style.highest_m)


def _ladder(
    rng: np.random.Generator, style: _Style, place: complex, directions: list[complex]
) -> list[_Pass]:
    """Return a stack of gates, flown in these directions from the top down or the bottom up."""
    rise_m = OUTER_RATIO * style.opening_m + rng.uniform(0.3, 1.5)
    heights = [style.lowest_m + rung * rise_m for rung in range(len(directions))]
    if rng.random() < 0.5:
        heights.reverse()
    return [_Pass(place, *rung) for rung in zip(heights, directions, strict=True)]


def _ladder_course(rng: np.random.Generator, style: _Style) -> _Layout:
    """Draw one or two ladders of two or three rungs, among three to six ordinary gates."""
    ladders = int(rng.integers(1, 3))
    is_ladder = rng.permutation([True] * ladders + [False] * int(rng.integers(3, 7)))
    leg_m = rng.uniform(8, 15)
    passes: list[_Pass] = []
    place = 0j
    direction = 1 + 0j
    for has_rungs in is_ladder:
        if has_rungs:
            flip = -1 if rng.random() < 0.6 else 1
            rungs = 3 if rng.random() < 0.3 else 2
            passes += _ladder(rng, style, place, [direction * flip**n for n in range(rungs)])
        else:
            passes.append(_Pass(place, _height(rng, style), direction))
        course = passes[-1].direction * _turn(rng, 55)
        place += course * leg_m * rng.uniform(0.7, 1.4)
        direction = course * _turn(rng, 35)
    return passes, 1


def _along(rng: np.random.Generator, style: _Style, places: list[complex]) -> list[_Pass]:
    """Return a gate at each place but the first and last, facing roughly between its legs."""
    legs = [_unit(to - at) for at, to in pairwise(places)]
    return [
        _Pass(place, _height(rng, style), _unit(leg_in + leg_out) * _turn(rng, 12))
        for place, (leg_in, leg_out) in zip(places[1:-1], pairwise(legs), strict=True)
    ]


def _loop(rng: np.random.Generator, style: _Style) -> _Layout:
    """Draw two or three laps of four to eight gates round a dented oval, some with a ladder."""
    count = int(rng.integers(4, 9))
    radius_m = count * rng.uniform(9, 16) / math.tau
    stretch = rng.uniform(1, 1.5)
    angles = (np.arange(count) + rng.uniform(-0.25, 0.25, count) + rng.random()) * math.tau / count
    radii = radius_m * rng.uniform(0.65, 1.25, count)
    places = (radii * (stretch * np.cos(angles) + 1j * np.sin(angles) / stretch)).tolist()
    passes = _along(rng, style, [places[-1], *places, places[0]])
    if rng.random() < 0.4:
        at = int(rng.integers(1, count))
        place, _, direction = passes[at]
        # A split-S leaves the oval through one rung, and comes back through the other.
        outward = -1j * direction
        directions = [outward, -outward] if rng.random() < 0.7 else [direction, direction]
        passes[at : at + 1] = _ladder(rng, style, place, directions)
    return passes, int(rng.integers(2, 4))


def _lobe(rng: np.random.Generator, style: _Style, towards: complex, sense: int) -> list[_Pass]:
    """Return the gates of a round trip from the origin, clockwise if `sense` is 1."""
    count = int(rng.integers(2, 5))
    radius_m = rng.uniform(6, 11)
    stretch = rng.uniform(1, 1.4)
    angles = sense * (np.arange(count) + 1 + rng.uniform(-0.15, 0.15, count)) / (count + 1)
    ring = stretch * (1 - np.cos(math.tau * angles)) - 1j * np.sin(math.tau * angles)
    return _along(rng, style, [0j, *(towards * radius_m * ring).tolist(), 0j])


def _figure_eight(rng: np.random.Generator, style: _Style) -> _Layout:
    """Draw two lobes that meet at one gate, which is flown twice the same way, or both ways."""
    middle = _Pass(0j, _height(rng, style), 1 + 0j)
    is_reversed = rng.random() < 0.5
    while True:  # The way through the middle is kept, although one is more often fair.
        if is_reversed:
            there = _lobe(rng, style, _turn(rng, 15), 1)
            back = _lobe(rng, style, -_turn(rng, 15), int(rng.choice([-1, 1])))
            passes = [middle, *there, middle._replace(direction=-1), *back]
        else:
            passes = [middle, *_lobe(rng, style, 1j, 1), middle, *_lobe(rng, style, -1j, -1)]
        if _faces_legs([*passes, middle]):
            begin = int(rng.integers(len(passes)))
            return passes[begin:] + passes[:begin], int(rng.integers(1, 3))


_LAYOUTS = (("ladder", _ladder_course), ("loop", _loop), ("figure-eight", _figure_eight))


def _faces_legs(passes: list[_Pass]) -> bool:
    """Return whether each leg, but for those within a ladder, is long and suits both its gates."""
    for before, after in pairwise(passes):
        if leg := after.place - before.place:
            cosine = min((_unit(leg) / end.direction).real for end in (before, after))
            if abs(leg) < _SHORTEST_LEG_M or cosine < _FACING_COSINE:
                return False
    return True


def _build(
    rng: np.random.Generator, style: _Style, pad: complex, passes: list[_Pass], laps: int
) -> Track:
    """Put the pad at the origin, and turn the layout at random. Half the layouts are mirrored."""
    turn = _turn(rng, 180)
    is_mirrored = rng.random() < 0.5

    def on_map(vector: complex) -> complex:
        return turn * (vector.conjugate() if is_mirrored else vector)

    gates = []
    for one in passes:
        place = on_map(one.place - pad)
        direction = on_map(one.direction)
        centre = (place.real, place.imag, PAD_OVER_FLOOR_M - one.height_m)
        orientation = upright(direction.real, direction.imag)
        gates.append(Gate(centre, orientation, style.opening_m, style.opening_m))
    yaw_deg = round(math.degrees(cmath.phase(on_map(passes[0].direction))), 1)
    ceiling = heights_spanned(gates)[0] - CLEARANCE_M - rng.exponential(1.0)
    return Track(
        "circuit",
        Start((0.0, 0.0, 0.0), yaw_deg),
        tuple(gates),
        floor_z=PAD_OVER_FLOOR_M,
        ceiling_z=ceiling if rng.random() < 0.25 else None,
        source="hjb-racer's circuit generator",
        laps=laps,
    )


def _has_room(track: Track) -> bool:
    """Return whether the frames keep clear of each other, the pad and the other frames' legs."""
    frames = list(track.frames.values())
    packed = pack_gates(frames)
    pad = track.start.position
    if min(plate_distance(plate, np.array([pad])) for plate in packed) < _PAD_BERTH_M:
        return False
    for index, frame in enumerate(frames):
        beside = [other for other in frames[:index] if other.position[:2] != frame.position[:2]]
        if not is_clear(frame, beside, pad):
            return False
    centres = [gate.position for gate in track.passes[: len(track.gates) + 1]]
    for start, end in pairwise([pad, *centres]):
        points = np.linspace(start, end, math.ceil(math.dist(start, end) / _LEG_SAMPLE_M))
        for frame, plate in zip(frames, packed, strict=True):
            is_at_end = frame.position[:2] in (start[:2], end[:2])
            if not is_at_end and plate_distance(plate, points) < _LEG_BERTH_M:
                return False
    return True
