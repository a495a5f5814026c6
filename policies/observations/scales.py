"""How quantities of any size become a network's inputs, which are all of order one."""

from tracks.base.arrays import Array
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, norm, put


@inlined
def put_number(inputs: Array, at: int, value: float) -> int:
    """Write one input at the place `at`, and return the next free place."""
    inputs[at] = value
    return at + 1


@inlined
def put_vector(inputs: Array, at: int, value: Vec) -> int:
    """Write three inputs from the place `at` on, and return the next free place."""
    put(inputs, value, at)
    return at + 3


@inlined
def squashed(v: Vec, scale: float) -> Vec:
    """Return the vector scaled linearly well below `scale`, and never longer than two."""
    return v * (f32(2) / (norm(v) + f32(scale)))


@inlined
def closeness(distance: float, scale: float) -> float:
    """Return a number that is two at no distance, one at `scale`, and tends to zero."""
    return f32(2 * scale) / (max(f32(distance), f32(0)) + f32(scale))


@inlined
def tightness(half_size: float, radius: float) -> float:
    """Return a number that grows as an opening leaves the drone less room."""
    return f32(0.5) / max(half_size - radius, f32(0.25))
