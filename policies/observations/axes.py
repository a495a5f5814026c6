"""The axes in which a network sees a race and gives its actions. Their z always points down."""

from typing import NamedTuple

from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, as_vec, dot, norm, unit, vec

_LEAN_M = 0.5
"""A leg leans by this much toward its gate's heading, so that an upright one has a direction."""
_STRAIGHT_M = 0.2
"""The mirror turns over this far to one side, so that a straight leg is not right at that edge."""


class Axes(NamedTuple):
    """These are the horizontal x and y axes in the world. They may be left-handed."""

    x: Vec
    y: Vec


@inlined
def into(axes: Axes, v: Vec) -> Vec:
    """Turn a world direction into these axes."""
    return Vec(v.x * axes.x.x + v.y * axes.x.y, v.x * axes.y.x + v.y * axes.y.y, v.z)


@inlined
def out_of(axes: Axes, v: Vec) -> Vec:
    """Turn a direction in these axes into the world's."""
    return axes.x * v.x + axes.y * v.y + vec(0.0, 0.0, v.z)


@inlined
def heading_axes(gate: Record) -> Axes:
    """Return the axes of a gate's heading frame."""
    ahead = as_vec(gate.heading)
    return Axes(vec(ahead.y, -ahead.x, 0.0), ahead)


@inlined
def leg_axes(gates: Array, course: Record, index: int) -> Axes:
    """Return axes whose y runs along the leg to gate `index`, mirrored by how that gate is turned.

    A drone is symmetric, so a network that sees in these axes learns a left and a right turn once.
    """
    gate = gates[index]
    heading = heading_axes(gate)
    start = as_vec(course.pad) if index == course.first else as_vec(gates[index - 1].centre)
    leg = as_vec(gate.centre) - start
    along = vec(leg.x, leg.y, 0.0) + heading.y * _LEAN_M
    ahead = unit(along) if norm(along) > 1e-3 else heading.y
    mirror = f32(1) if dot(leg, heading.x) < _STRAIGHT_M else f32(-1)
    return Axes(vec(ahead.y, -ahead.x, 0.0) * mirror, ahead)
