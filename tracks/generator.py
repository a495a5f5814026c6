"""Random tracks, with the kinds of leg and gate that ADRL's real levels have."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tracks.space import MAX_COORDINATE_M, Orientation, Point
from tracks.spacing import CLEARANCE_M, heights_spanned, is_clear
from tracks.track import OPENING_M, PAD_OVER_FLOOR_M, Gate, Start, Track

EVALUATION, TRAINING, VALIDATION = range(3)
"""These are separate streams of tracks. No seed makes one stream give another's."""

_ORDINARY = "ordinary"
_SPECIAL_LEGS = (
    "long",
    "short",
    "climb",
    "drop",
    "hairpin",
    "steep",
    "tilted",
    "flat",
    "small",
    "large",
)
_SPECIAL_SHARE = 0.2
"""Each special kind of leg appears in this share of the tracks, as one or two of their legs."""
_KNOT = "knot"
_KNOT_GAP_M = 0.0
_TURN_BACK_M = 0.9 * MAX_COORDINATE_M


@dataclass
class _Leg:
    """A leg leads from one gate to the next. Angles are in degrees, and turns are to the right."""

    across_m: float
    climb_m: float
    turn_out: float
    """This is the turn from the last gate's heading to the leg's."""
    turn_in: float
    """This is the turn from the leg's heading to the next gate's."""
    pitch: float = 0.0
    roll: float = 0.0
    width: float = OPENING_M
    height: float = OPENING_M


class _Style(NamedTuple):
    """The ordinary legs of one track are all drawn with these settings."""

    leg_m: float
    bend: float
    slope: float
    mixed_sizes: bool


def random_tracks(
    count: int, seed: int = 0, stream: int = EVALUATION, gates: int | None = None, first: int = 0
) -> list[Track]:
    """Return `count` tracks of a seed's endless sequence.

    Args:
        count: The number of tracks.
        seed: The same seed always gives the same tracks.
        stream: `EVALUATION`, `TRAINING` or `VALIDATION`, each of which has its own sequences.
        gates: The number of gates on each track. By default each has from 6 to 14.
        first: The place in the sequence of the first track that is returned.
    """
    return [
        replace(
            random_track(np.random.default_rng([stream, seed, n]), gates), name=f"random-{seed}-{n}"
        )
        for n in range(first, first + count)
    ]


def random_track(rng: np.random.Generator, gates: int | None = None, knot: int = 0) -> Track:
    """Draw a track of 6 to 14 gates, or of as many as `gates` says.

    `knot` legs in a row are so short and so bent that their frames may all but touch.
    """
    count = gates or int(rng.integers(6, 15))
    style = _Style(
        leg_m=rng.uniform(8, 22),
        bend=rng.uniform(12, 35),
        slope=rng.choice([0, 6, 18]),
        mixed_sizes=rng.random() < 0.4,
    )
    kinds = [_ORDINARY] * count
    for kind in _SPECIAL_LEGS:
        if rng.random() < _SPECIAL_SHARE and count > 1:
            for index in rng.integers(1, count, 1 if kind == "long" else rng.integers(1, 3)):
                kinds[index] = kind
    if knot:
        first = rng.integers(1, count - knot + 1)
        kinds[first : first + knot] = [_KNOT] * knot

    start = Start((0.0, 0.0, 0.0), round(rng.uniform(-180, 180), 1))
    placed: list[Gate] = []
    position = start.position
    heading = start.yaw_deg
    for kind in kinds:
        stretch = 1.0
        gap_m = _KNOT_GAP_M if kind == _KNOT else CLEARANCE_M
        while True:
            leg = _draw_leg(rng, style, kind) if placed else _draw_first_leg(rng, style)
            leg.across_m *= stretch
            if math.hypot(*position) > _TURN_BACK_M:  # Thousands of gates can wander this far.
                leg.turn_out += math.degrees(math.atan2(-position[1], -position[0])) - heading
            gate, new_heading = _gate_after(position, heading, leg)
            if is_clear(gate, placed, start.position, gap_m):
                break
            stretch *= 1.01  # A leg that keeps growing leaves a crowded spot in the end.
        placed.append(gate)
        position = gate.position
        heading = new_heading

    highest, lowest = heights_spanned(placed)
    floor = max(lowest + CLEARANCE_M + rng.exponential(0.5), PAD_OVER_FLOOR_M)
    ceiling = min(highest, -0.5) - CLEARANCE_M - rng.exponential(1.0)
    floor_z = floor if rng.random() < 0.7 else None
    ceiling_z = ceiling if rng.random() < 0.25 else None
    return Track("random", start, tuple(placed), floor_z, ceiling_z, "hjb-racer's track generator")


def _draw_first_leg(rng: np.random.Generator, style: _Style) -> _Leg:
    leg = _draw_leg(rng, style, _ORDINARY)
    leg.across_m = rng.uniform(3, 15)
    leg.climb_m = rng.uniform(-0.5, 2)
    # The start is in front of the first gate, beside it or behind it.
    off_axis = ((0, 35), (60, 115), (130, 180))[rng.choice(3, p=[0.7, 0.15, 0.15])]
    leg.turn_in = rng.choice([-1, 1]) * rng.uniform(*off_axis)
    return leg


def _draw_leg(rng: np.random.Generator, style: _Style, kind: str) -> _Leg:
    length = style.leg_m * rng.lognormal(0, 0.35)
    slope = math.radians(rng.normal(0, style.slope))
    turn = rng.normal(0, style.bend)
    leg = _Leg(
        length * math.cos(slope),
        length * math.sin(slope),
        turn + rng.normal(0, 8),
        turn + rng.normal(0, 8),
    )
    if style.mixed_sizes:
        leg.width, leg.height = np.clip(
            rng.lognormal(0.75, 0.35) * rng.lognormal(0, 0.15, 2), 1.2, 5
        )
    side = rng.choice([-1, 1])
    match kind:
        case "long":
            leg.across_m = rng.uniform(60, 297)
            leg.climb_m = rng.uniform(-40, 40)
        case "short":
            leg.across_m = rng.uniform(2, 3.5)
            leg.climb_m = rng.normal(0, 0.3)
        case "climb" | "drop":
            leg.across_m = rng.uniform(10, 60)
            leg.climb_m = rng.uniform(25, 42) * (1 if kind == "climb" else -1)
        case "hairpin":  # The two gates stand side by side, or one over the other.
            length = rng.uniform(3, 10)
            slope = rng.choice([0, rng.uniform(-1, 1) * math.pi / 2, side * 1.55])
            leg.across_m = length * math.cos(slope)
            leg.climb_m = length * math.sin(slope)
            leg.turn_out = side * rng.uniform(60, 120)
            leg.turn_in = side * rng.uniform(150, 190) - leg.turn_out
        case "knot":
            length = rng.uniform(2, 4.5)
            slope = rng.choice([0, rng.uniform(-1, 1) * math.pi / 2])
            leg.across_m = length * math.cos(slope)
            leg.climb_m = length * math.sin(slope)
            leg.turn_out = rng.uniform(-180, 180) * rng.choice([0.4, 1])
            leg.turn_in = rng.uniform(-180, 180) * rng.choice([0.4, 1])
            leg.pitch = side * rng.choice([0, 0, 0, 90, rng.uniform(0, 90)])
        case "steep":
            length = rng.uniform(4, 25)
            slope = side * math.radians(rng.uniform(50, 85))
            leg.across_m = length * math.cos(slope)
            leg.climb_m = length * math.sin(slope)
        case "tilted":
            leg.pitch = side * rng.uniform(20, 75)
            leg.roll = rng.uniform(-90, 90)
        case "flat":
            leg.pitch = side * 90
        case "small":
            leg.width = leg.height = 1.2
        case "large":
            leg.width, leg.height = rng.uniform(4.5, 5, 2)
    return leg


def _gate_after(position: Point, heading: float, leg: _Leg) -> tuple[Gate, float]:
    """Return the gate at the end of a leg, and that gate's heading in degrees."""
    course = math.radians(heading + leg.turn_out)
    x, y, z = position
    centre = (
        x + leg.across_m * math.cos(course),
        y + leg.across_m * math.sin(course),
        z - leg.climb_m,
    )
    heading += leg.turn_out + leg.turn_in
    orientation = _orientation(heading, leg.pitch, leg.roll)
    return Gate(centre, orientation, float(leg.width), float(leg.height)), heading


def _orientation(heading: float, pitch: float, roll: float) -> Orientation:
    """Return the orientation of a gate flown on this heading and pitch, rolled about its normal."""
    halves = [math.radians(angle) / 2 for angle in (heading - 90, -pitch, roll)]
    cz, cx, cy = map(math.cos, halves)
    sz, sx, sy = map(math.sin, halves)
    return (
        cz * cx * cy - sz * sx * sy,
        cz * sx * cy - sz * cx * sy,
        cz * cx * sy + sz * sx * cy,
        cz * sx * sy + sz * cx * cy,
    )
