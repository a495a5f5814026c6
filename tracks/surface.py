"""What a question about the distance to a solid answers with."""

from typing import NamedTuple

from tracks.base.jit import inlined
from tracks.base.vectors import Vec


class Surface(NamedTuple):
    """How far a point is from a solid, in metres, and the unit vector that leads away from it."""

    distance: float
    normal: Vec


@inlined
def nearer(one: Surface, other: Surface) -> Surface:
    """Return the nearer of two surfaces, or the first if they are equally near."""
    return other if other.distance < one.distance else one
