"""Which entries of a list of gates are one frame, and where the list starts on another lap."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

Point = tuple[float, float, float]

SAME_PLACE_M = 0.05
"""Entries whose centres are this close, and that lie in one plane, are one frame."""
_SAME_PLANE_COSINE = math.cos(math.radians(5))
_WITHIN_M = SAME_PLACE_M + 1e-9  # Decimals that differ by 0.05 may do so by a hair more in binary.
_CELL_M = 2 * _WITHIN_M


def may_repeat(centres: Sequence[Point]) -> bool:
    """Return False for most lists without a repeat, far more quickly than `first_entries` can."""
    norths = sorted(centre[0] for centre in centres)
    return any(after - before <= _WITHIN_M for before, after in pairwise(norths))


def first_entries(centres: Sequence[Point], normals: Sequence[Point | None]) -> list[int]:
    """Return, for each entry, the index of the first entry that uses the same frame.

    A normal is a unit vector. It is None for an entry without an orientation, which lies in the
    plane of any frame at its place.
    """
    cells: dict[tuple[int, ...], list[int]] = {}
    planes = list(normals)
    firsts = []
    for index, centre in enumerate(centres):
        twins = [
            other
            for cell in _cells_around(centre)
            for other in cells.get(cell, ())
            if math.dist(centre, centres[other]) <= _WITHIN_M
            and _share_plane(normals[index], planes[other])
        ]
        first = min(twins, default=index)
        if first == index:
            cells.setdefault(tuple(math.floor(x / _CELL_M) for x in centre), []).append(index)
        planes[first] = planes[first] or normals[index]
        firsts.append(first)
    return firsts


def _cells_around(centre: Point) -> Iterator[tuple[int, ...]]:
    """Return the eight cells of the grid that hold every point within `SAME_PLACE_M`."""
    lowest = [math.floor(x / _CELL_M - 0.5) for x in centre]
    return product(*[(cell, cell + 1) for cell in lowest])


def _share_plane(one: Point | None, other: Point | None) -> bool:
    return one is None or other is None or abs(dot(one, other)) >= _SAME_PLANE_COSINE


def dot(one: Sequence[float], other: Sequence[float]) -> float:
    """Return the scalar product of two vectors."""
    return sum(a * b for a, b in zip(one, other, strict=True))


def lap_numbers(frames: Sequence[int], laps: int) -> list[int]:
    """Return the referee's lap, from 0, of each pass of a list that is flown `laps` times.

    A lap ends with the list, and before a frame that it has used already. So laps that are written
    out count as laps too, and no lap uses a frame twice.
    """
    numbers = []
    lap = 0
    used: set[int] = set()
    for frame in frames:
        if frame in used:
            lap += 1
            used.clear()
        used.add(frame)
        numbers.append(lap)
    return [repeat * (lap + 1) + number for repeat in range(laps) for number in numbers]
