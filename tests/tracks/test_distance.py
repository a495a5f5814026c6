import numpy as np
import pytest

from tracks.base.vectors import vec
from tracks.courses import pack
from tracks.distance import (
    EVERYTHING,
    FRAMES,
    nearest_surface,
    segment_distance,
    solids,
    surface_of,
)
from tracks.track import Gate, Start, Track

ROOM = pack([Track("room", Start((0, -5, 0)), [Gate((0, 0, -2))], floor_z=0, ceiling_z=-9)])
GATES = ROOM.gates.view(np.recarray)
COURSE = ROOM.rows.view(np.recarray)[0]


@pytest.mark.parametrize(
    ("point", "kinds", "distance", "normal"),
    [
        ((0.5, 0, -2), EVERYTHING, 0.3, (-1, 0, 0)),
        ((0, 5, -1), EVERYTHING, 1, (0, 0, -1)),
        ((0, 5, -8.5), EVERYTHING, 0.5, (0, 0, 1)),
        ((0, 3.1, -1), FRAMES, 3, (0, 1, 0)),
        ((0, 50, -1), FRAMES, 4, (0, 0, -1)),
    ],
)
def test_the_nearest_surface_by_hand(point, kinds, distance, normal):
    surface = nearest_surface(GATES, ROOM.scenery, COURSE, range(1), vec(*point), 4, kinds)
    assert (surface.distance, *surface.normal) == pytest.approx((distance, *normal), abs=1e-5)


def test_a_segment_comes_as_near_as_its_nearest_point():
    ends = (vec(0.45, -3, -2), vec(0.45, 3, -2))
    distance = segment_distance(GATES, ROOM.scenery, COURSE, range(1), *ends, 4, EVERYTHING)
    assert distance == pytest.approx(0.35, abs=1e-3)


def test_the_solids_one_by_one_are_the_frames_the_floor_and_the_ceiling():
    def distances(is_closed):
        return [
            surface_of(GATES, COURSE, range(1), solid, vec(0, -0.7, -2), is_closed).distance
            for solid in solids(range(1))
        ]

    assert distances(False) == pytest.approx([1, 2, 7])
    assert distances(True) == pytest.approx([0.6, 2, 7])
