"""Where one step of the scheme takes the point, and what it meets on the way.

A step holds one thrust for `step_s` seconds. Its acceleration is then nearly constant, so each
coordinate follows a parabola, whose crossings are found exactly and not at the grid's nodes.
"""

import math
from typing import NamedTuple

from offline.hjb.target import AVOID_COST, Target, arrival_cost
from policies.drone import quadratic_drag
from tracks.base.arrays import Array
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, as_vec, norm

_NEVER = f32(math.inf)
_HAIR_M = f32(1e-4)


class Scheme(NamedTuple):
    """A problem in the form that the kernels take.

    Attributes:
        axes: The nodes along x, y, z, vx, vy and vz.
        pushes: The (K, 3) accelerations that the thrusts and gravity give.
        variance: The variance that noise adds to each velocity in one step.
        clearance_m: The point passes the gate within this distance of its axis.
        frame_m: The frame, grown by the drone's radius, reaches this far from the axis.
        frame_y: It begins at this y. Where there is no frame, this is infinite.
    """

    axes: tuple[Array, ...]
    pushes: Array
    drag_per_m: float
    step_s: float
    variance: float
    target: Target
    clearance_m: float
    frame_m: float
    frame_y: float


class Step(NamedTuple):
    """One step's motion, which is the same from every position."""

    vel: Vec
    acc: Vec


@inlined
def step_of(scheme: Scheme, vel: Vec, thrust: int) -> Step:
    """Return the step from this velocity, with the drag of the step's middle."""
    push = as_vec(scheme.pushes[thrust])
    middle = vel + (push + vel * _drag(scheme, vel)) * (scheme.step_s / 2)
    return Step(vel, push + middle * _drag(scheme, middle))


@inlined
def _drag(scheme: Scheme, vel: Vec) -> float:
    return quadratic_drag(scheme.drag_per_m, f32(1), norm(vel))


@inlined
def displacement(step: Step, time_s: float) -> Vec:
    """Return how far the point has moved after this much of the step."""
    return (step.vel + step.acc * (time_s * f32(0.5))) * time_s


@inlined
def time_to_cover(gap: float, speed: float, acc: float) -> float:
    """Return when a coordinate has first grown by `gap`, or infinity if it never does."""
    if gap <= 0:
        return f32(0)
    square = speed * speed + f32(2) * acc * gap
    closing = speed + f32(math.sqrt(max(square, f32(0))))
    return f32(2) * gap / closing if square >= 0 and closing > 0 else _NEVER


@inlined
def time_to_line_up(scheme: Scheme, offset: float, speed: float, acc: float) -> float:
    """Return when a coordinate is first in line with the opening. A frame leaves no time for it."""
    if scheme.frame_y < _NEVER:
        return f32(0)
    inward = f32(-1) if offset > 0 else f32(1)
    gap = abs(offset) - scheme.clearance_m + _HAIR_M
    return time_to_cover(gap, inward * speed, inward * acc)


@inlined
def is_on_frame(scheme: Scheme, x: float, z: float) -> bool:
    """Return whether a point that is level with the frame touches it."""
    return bool(scheme.clearance_m < max(abs(x), abs(z)) < scheme.frame_m)


@inlined
def cost_at(scheme: Scheme, step: Step, start: Vec, time_s: float) -> float:
    """Return the terminal cost of a point that ends its way after this much of the step."""
    pos = start + displacement(step, time_s)
    if pos.y < -_HAIR_M:
        return f32(AVOID_COST)
    vel = step.vel + step.acc * time_s
    return arrival_cost(scheme.target, scheme.clearance_m, pos.x, pos.z, vel)
