"""Three-vectors and quaternions that live in registers, so that kernels read like equations."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.extending import overload

from tracks.base.arrays import Array
from tracks.base.jit import f32, inlined


class Vec(NamedTuple):
    """A float32 vector. It adds, subtracts, and multiplies by a scalar on its right."""

    x: float
    y: float
    z: float

    def __add__(self, other: Vec) -> Vec:  # type: ignore[override]
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vec) -> Vec:
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, other: float) -> Vec:  # type: ignore[override]
        return Vec(self.x * f32(other), self.y * f32(other), self.z * f32(other))


class Quat(NamedTuple):
    """A float32 unit quaternion that turns body axes into world axes."""

    w: float
    x: float
    y: float
    z: float


def _compile_operator(symbol: Callable[..., Any], method: Callable[..., Vec]) -> None:
    def select(self, other):  # type: ignore[no-untyped-def]
        return method if getattr(self, "instance_class", None) is Vec else None

    select.__annotations__ = method.__annotations__  # numba wants the two signatures equal.
    overload(symbol, jit_options={"forceinline": True, "fastmath": {"contract"}})(select)


_compile_operator(operator.add, Vec.__add__)
_compile_operator(operator.sub, Vec.__sub__)
_compile_operator(operator.mul, Vec.__mul__)


@inlined
def vec(x: float, y: float, z: float) -> Vec:
    """Return a `Vec` of these three numbers, rounded to float32."""
    return Vec(f32(x), f32(y), f32(z))


@inlined
def as_vec(array: Array) -> Vec:
    """Return an array's first three numbers as a `Vec`."""
    return vec(array[0], array[1], array[2])


@inlined
def as_quat(array: Array) -> Quat:
    """Return a float32 array of w, x, y and z as a `Quat`."""
    return Quat(array[0], array[1], array[2], array[3])


@inlined
def put(array: Array, v: Vec, at: int = 0) -> None:
    """Store a vector in three elements of an array, from index `at` on."""
    array[at], array[at + 1], array[at + 2] = v


@inlined
def clip(value: float, low: float, high: float) -> float:
    """Return the number from `low` to `high` that is nearest to `value`, as a float32."""
    return min(max(f32(value), f32(low)), f32(high))


@inlined
def dot(a: Vec, b: Vec) -> float:
    """Return the scalar product of two vectors."""
    return a.x * b.x + a.y * b.y + a.z * b.z


@inlined
def cross(a: Vec, b: Vec) -> Vec:
    """Return the vector product a × b."""
    return Vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@inlined
def times(a: Vec, b: Vec) -> Vec:
    """Return the element-wise product of two vectors."""
    return Vec(a.x * b.x, a.y * b.y, a.z * b.z)


@inlined
def norm(v: Vec) -> float:
    """Return a vector's Euclidean length."""
    return math.sqrt(dot(v, v))


@inlined
def unit(v: Vec) -> Vec:
    """Return the unit vector along `v`. A zero vector stays zero."""
    return v * (f32(1) / max(norm(v), f32(1e-9)))


@inlined
def limit(v: Vec, length: float) -> Vec:
    """Return `v`, shortened to `length` if it is longer."""
    return v * (f32(length) / max(max(norm(v), f32(length)), f32(1e-30)))


@inlined
def rotate(q: Quat, v: Vec) -> Vec:
    """Turn a vector from the body axes of attitude `q` into world axes."""
    axis = Vec(q.x, q.y, q.z)
    twice = cross(axis, v) * 2.0
    return v + twice * q.w + cross(axis, twice)


@inlined
def unrotate(q: Quat, v: Vec) -> Vec:
    """Turn a vector from world axes into the body axes of attitude `q`."""
    return rotate(Quat(-q.w, q.x, q.y, q.z), v)


@inlined
def turned(q: Quat, angle: Vec) -> Quat:
    """Return `q` after a turn by a body-frame rotation vector of well under a radian."""
    # Series stand in for sine and cosine, which would stop the loop around them from vectorising.
    square = dot(angle, angle)
    w = f32(1) - square * (f32(1 / 8) - square * f32(1 / 384))
    step = angle * (f32(1 / 2) - square * (f32(1 / 48) - square * f32(1 / 3840)))
    axis = Vec(q.x, q.y, q.z)
    real = q.w * w - dot(axis, step)
    imag = step * q.w + axis * w + cross(axis, step)
    # The norm is so near to one that a single Newton step gives its inverse.
    scale = f32(1.5) - f32(0.5) * (real * real + dot(imag, imag))
    return Quat(real * scale, imag.x * scale, imag.y * scale, imag.z * scale)


@inlined
def angle_of(x: float, y: float) -> float:
    """Return atan2(y, x) for y ≥ 0, to within 1e-5.

    This polynomial, from Abramowitz and Stegun, is several times quicker than the exact function.
    """
    t = min(abs(x), y) / max(max(abs(x), y), f32(1e-20))
    s = t * t
    angle = f32(0.180141) + s * (f32(-0.085133) + s * f32(0.0208351))
    angle = t * (f32(0.999866) + s * (f32(-0.3302995) + s * angle))
    angle = f32(math.pi / 2) - angle if y > abs(x) else angle
    return f32(math.pi) - angle if x < 0 else angle


@inlined
def yaw_of(q: Quat) -> float:
    """Return the direction of the nose, in radians from north toward east."""
    nose = rotate(q, vec(1.0, 0.0, 0.0))
    return math.atan2(nose.y, nose.x)


@inlined
def level(yaw: float) -> Quat:
    """Return the attitude of a level body that is turned by `yaw` radians."""
    return Quat(f32(math.cos(yaw / 2)), f32(0), f32(0), f32(math.sin(yaw / 2)))
