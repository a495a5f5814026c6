import numpy as np
import pytest

from tracks.base.vectors import as_vec
from tracks.boxes import bars_of, box_approach
from tracks.courses import pack_gates
from tracks.distance import frame_surface
from tracks.track import Gate

GATES = pack_gates([Gate((1, 2, -3), (0.8, 0.2, -0.3, 0.5), width=2, height=1.2, depth=0.4)])
BARS = bars_of(GATES)[0].view(np.recarray)


def distance(start, end):
    return min(box_approach(bar, as_vec(start), as_vec(end), 99).distance for bar in BARS)


def test_the_planners_boxes_are_the_frame_that_the_simulator_hits():
    points = GATES["centre"] + np.random.default_rng(0).uniform(-2, 2, (200, 3))
    for point in points:
        truth = frame_surface(GATES.view(np.recarray)[0], as_vec(point), False).distance
        assert max(distance(point, point), 0) == pytest.approx(truth, abs=1e-5)


def test_a_segment_is_as_near_as_its_nearest_point():
    for start, end in GATES["centre"] + np.random.default_rng(1).uniform(-2, 2, (15, 2, 3)):
        sampled = min(distance(point, point) for point in np.linspace(start, end, 150))
        assert sampled - 0.015 < distance(start, end) < sampled + 1e-3
