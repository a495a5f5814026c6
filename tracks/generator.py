"""Random tracks that hold what ADRL's real levels hold."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tracks.spacing import CLEARANCE_M, heights_spanned, is_clear
from tracks.track import (
    MAX_COORDINATE_M,
    OPENING_M,
    PAD_OVER_FLOOR_M,
    Gate,
    Orientation,
    Point,
    Start,
    Track,
)

EVALUATION, TRAINING, VALIDATION = range(3)
"""Separate streams of tracks. No seed makes one stream give another's."""

_ODDITIES = (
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
_ODDITY_SHARE = 0.2
"""Of the tracks, for each oddity. It then takes one or two of a track's legs."""
_TURN_BACK_M = 0.9 * MAX_COORDINATE_M


@dataclass
class _Leg:
    """From one gate to the next. Angles are in degrees; turns are to the right."""

    across_m: float
    climb_m: float
    turn_out: float
    """From the last gate's heading to the leg's."""
    turn_in: float
    """From the leg's heading to the next gate's."""
    pitch: float = 0.0
    roll: float = 0.0
    width: float = OPENING_M
    height: float = OPENING_M


class _Style(NamedTuple):
    """What the ordinary legs of one track have in common."""

    leg_m: float
    bend: float
    slope: float
    mixed_sizes: bool


def random_tracks(
    count: int, seed: int = 0, stream: int = EVALUATION, gates: int | None = None, first: int = 0
) -> list[Track]:
    """Return `count` tracks of the seed's endless sequence, from number `first` on."""
    return [
        replace(
            random_track(np.random.default_rng([stream, seed, n]), gates), name=f"random-{seed}-{n}"
        )
        for n in range(first, first + count)
    ]


def random_track(rng: np.random.Generator, gates: int | None = None) -> Track:
    """With 6 to 14 gates, unless `gates` says otherwise."""
    count = gates or int(rng.integers(6, 15))
    style = _Style(
        leg_m=rng.uniform(8, 22),
        bend=rng.uniform(12, 35),
        slope=rng.choice([0, 6, 18]),
        mixed_sizes=rng.random() < 0.4,
    )
    oddities = [""] * count
    for oddity in _ODDITIES:
        if rng.random() < _ODDITY_SHARE and count > 1:
            for leg in rng.integers(1, count, 1 if oddity == "long" else rng.integers(1, 3)):
                oddities[leg] = oddity

    start = Start((0.0, 0.0, 0.0), round(rng.uniform(-180, 180), 1))
    placed: list[Gate] = []
    position, heading = start.position, start.yaw_deg
    for oddity in oddities:
        stretch = 1.0
        while True:
            leg = _draw_leg(rng, style, oddity) if placed else _draw_first_leg(rng, style)
            leg.across_m *= stretch
            if math.hypot(*position) > _TURN_BACK_M:  # Thousands of gates can wander this far.
                leg.turn_out += math.degrees(math.atan2(-position[1], -position[0])) - heading
            gate, new_heading = _gate_after(position, heading, leg)
            if is_clear(gate, placed, start.position):
                break
            stretch *= 1.01  # so that a crowded spot is left in the end
        placed.append(gate)
        position, heading = gate.position, new_heading

    highest, lowest = heights_spanned(placed)
    floor = max(lowest + CLEARANCE_M + rng.exponential(0.5), PAD_OVER_FLOOR_M)
    ceiling = min(highest, -0.5) - CLEARANCE_M - rng.exponential(1.0)
    floor_z, ceiling_z = (
        (floor if rng.random() < 0.7 else None),
        (ceiling if rng.random() < 0.25 else None),
    )
    return Track("random", start, tuple(placed), floor_z, ceiling_z, "hjb-racer's track generator")


def _draw_first_leg(rng: np.random.Generator, style: _Style) -> _Leg:
    leg = _draw_leg(rng, style, "")
    leg.across_m, leg.climb_m = rng.uniform(3, 15), rng.uniform(-0.5, 2)
    off_axis = ((0, 35), (60, 115), (130, 180))[rng.choice(3, p=[0.7, 0.15, 0.15])]
    leg.turn_in = rng.choice([-1, 1]) * rng.uniform(*off_axis)  # in front, beside or behind
    return leg


def _draw_leg(rng: np.random.Generator, style: _Style, oddity: str) -> _Leg:
    length, slope = style.leg_m * rng.lognormal(0, 0.35), math.radians(rng.normal(0, style.slope))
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
    match oddity:
        case "long":
            leg.across_m, leg.climb_m = rng.uniform(60, 297), rng.uniform(-40, 40)
        case "short":
            leg.across_m, leg.climb_m = rng.uniform(2, 3.5), rng.normal(0, 0.3)
        case "climb" | "drop":
            leg.across_m = rng.uniform(10, 60)
            leg.climb_m = rng.uniform(25, 42) * (1 if oddity == "climb" else -1)
        case "hairpin":  # side by side, or one over the other
            apart, tilt = (
                rng.uniform(3, 10),
                rng.choice([0, rng.uniform(-1, 1) * math.pi / 2, side * 1.55]),
            )
            leg.across_m, leg.climb_m = apart * math.cos(tilt), apart * math.sin(tilt)
            leg.turn_out = side * rng.uniform(60, 120)
            leg.turn_in = side * rng.uniform(150, 190) - leg.turn_out
        case "steep":
            length, slope = rng.uniform(4, 25), side * math.radians(rng.uniform(50, 85))
            leg.across_m, leg.climb_m = length * math.cos(slope), length * math.sin(slope)
        case "tilted":
            leg.pitch, leg.roll = side * rng.uniform(20, 75), rng.uniform(-90, 90)
        case "flat":
            leg.pitch, leg.roll = side * 90, 0
        case "small":
            leg.width = leg.height = 1.2
        case "large":
            leg.width, leg.height = rng.uniform(4.5, 5, 2)
    return leg


def _gate_after(position: Point, heading: float, leg: _Leg) -> tuple[Gate, float]:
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
    """Of a gate flown on that compass heading and that far upward, rolled about its normal."""
    halves = [math.radians(angle) / 2 for angle in (heading - 90, -pitch, roll)]
    (cz, cx, cy), (sz, sx, sy) = map(math.cos, halves), map(math.sin, halves)
    return (
        cz * cx * cy - sz * sx * sy,
        cz * sx * cy - sz * cx * sy,
        cz * cx * sy + sz * sx * cy,
        cz * sx * sy + sz * cx * cy,
    )
