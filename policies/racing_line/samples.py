"""A line as the tracker reads it: a table of its state at even steps of time."""

import math
from typing import NamedTuple

import numpy as np

from policies.racing_line.curve import Curve
from policies.racing_line.model import Model, effort_of
from tracks.base.arrays import Array
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Vec, as_vec, clip, cross, dot, norm

SAMPLE_S = 0.02
SAMPLE = np.dtype(
    [
        ("pos", "f4", 3),
        ("vel", "f4", 3),
        ("acc", "f4", 3),
        ("leg", "i4"),
        ("thrust_share", "f4"),  # the part of the model's thrust that this point needs
        # The air crosses the rotors' plane from this direction, in radians about body z from an
        # axis that tilts with the drone and never yaws.
        ("airflow_angle", "f4"),
        # Sideways drag costs this much thrust, for each kg, if the air meets the nose squarely.
        ("drag_price", "f4"),
    ]
)


class Point(NamedTuple):
    """The line at one instant."""

    pos: Vec
    vel: Vec
    acc: Vec


def sample(curve: Curve, model: Model) -> Array:
    """Return the curve's `SAMPLE`s, from its first node to its last."""
    node_times = curve.times
    times = np.arange(0, node_times[-1], SAMPLE_S)
    samples = np.zeros(len(times), SAMPLE)
    samples["pos"], samples["vel"], samples["acc"] = curve.at(times).transpose(1, 0, 2)
    samples["leg"] = curve.legs[np.searchsorted(node_times, times, "right") - 1]
    _add_airflow(samples, model)
    return samples


@kernel
def _add_airflow(samples: Array, model: Model) -> None:
    angle = 0.0
    before = as_vec(samples[0].vel)
    for row in samples:
        effort = effort_of(model, as_vec(row.vel), as_vec(row.acc))
        row.thrust_share = effort.thrust / model.max_thrust
        along = dot(effort.airspeed, effort.axis)
        across = effort.airspeed - effort.axis * along
        angle -= math.atan2(dot(cross(before, across), effort.axis), dot(before, across))
        before = across
        row.airflow_angle = angle % (2 * math.pi)
        # More sideways drag tilts the axis further into the air, and that adds axial drag.
        speed = norm(across)
        thrust_for_drag = 2 * model.axial_drag * abs(along) * speed / effort.force
        row.drag_price = model.sideways_drag * speed**2 * thrust_for_drag


@inlined
def index_at(samples: Array, time_s: float) -> int:
    """Return the index of the last sample at or before this time, short of the very last."""
    return min(max(int(time_s / SAMPLE_S), 0), len(samples) - 2)


@inlined
def point_at(samples: Array, time_s: float) -> Point:
    """Return the line at this time, or at its nearer end."""
    index = index_at(samples, time_s)
    one = samples[index]
    other = samples[index + 1]
    share = clip(time_s / SAMPLE_S - index, 0.0, 1.0)
    return Point(
        as_vec(one.pos) * (1 - share) + as_vec(other.pos) * share,
        as_vec(one.vel) * (1 - share) + as_vec(other.vel) * share,
        as_vec(one.acc) * (1 - share) + as_vec(other.acc) * share,
    )
