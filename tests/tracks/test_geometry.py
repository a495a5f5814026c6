import math

import numpy as np
import pytest

from tracks.base.vectors import Vec, angle_of, vec
from tracks.courses import pack, pack_gates
from tracks.distance import frame_surface
from tracks.generator import random_tracks
from tracks.geometry import crossing, from_heading, locate, nearby, to_heading
from tracks.track import Gate, upright


def packed(*args, **kwargs):
    return pack_gates([Gate(*args, **kwargs)]).view(np.recarray)[0]


NORTHWARD = packed((10, 20, -3), upright(1, 0))
DOWNWARD = packed((0, 0, 0), (math.sqrt(0.5), math.sqrt(0.5), 0, 0))


def test_a_gate_is_flown_along_its_y_axis():
    assert locate(NORTHWARD, vec(7, 20, -3)) == pytest.approx((0, -3, 0), abs=1e-5)
    assert locate(NORTHWARD, vec(10, 19, -5)) == pytest.approx((1, 0, -2), abs=1e-5)


def test_a_flat_gate_is_flown_downward_and_its_heading_frame_stays_upright():
    assert locate(DOWNWARD, vec(0, 0, -2)) == pytest.approx((0, -2, 0), abs=1e-6)
    assert crossing(DOWNWARD, vec(0, 0, -1), vec(0, 0, 3)) == pytest.approx(0.25)
    assert to_heading(DOWNWARD, vec(1, 2, 3)) == pytest.approx((1, 2, 3))


def test_the_heading_frame_of_an_upright_gate_is_its_own():
    assert to_heading(NORTHWARD, vec(1, 2, 3)) == pytest.approx((-2, 1, 3))
    assert from_heading(NORTHWARD, vec(-2, 1, 3)) == pytest.approx((1, 2, 3))


@pytest.mark.parametrize(
    ("start", "end", "share"),
    [
        ((0.7, -1, -0.7), (0.7, 1, -0.7), 0.5),
        ((0, 1, 0), (0, -1, 0), -1),  # It goes backwards.
        ((0.9, -1, 0), (0.9, 1, 0), -1),  # It goes through the post.
        ((0, -2, 0), (0, -1, 0), -1),  # It stops short of the plane.
    ],
)
def test_only_a_forward_path_through_the_opening_is_a_pass(start, end, share):
    assert crossing(packed((0, 0, 0)), vec(*start), vec(*end)) == pytest.approx(share)


@pytest.mark.parametrize(
    ("point", "distance"),
    [
        ((0, 0, 0), 0.8),
        ((1.4, 0, 0), 0.2),
        ((1.8, -1.1, 0), 1.0),
        ((0, 0, 1.0667 + 2), 2.0),
        ((0, 0.5, -0.5), 0.5),
    ],
)
def test_distance_to_the_frame_of_a_wide_gate(point, distance):
    wide = packed((0, 0, 0), width=3.2)
    assert frame_surface(wide, vec(*point), False).distance == pytest.approx(distance, abs=1e-4)


def test_nearby_misses_no_frame_and_spares_most_of_a_long_course():
    gates, [course], _ = pack(random_tracks(1, gates=300))
    gates = gates.view(np.recarray)
    rng = np.random.default_rng(0)
    searched = []
    for index in rng.integers(300, size=500):
        point = gates.centre[index] + rng.normal(0, 5, 3)
        within = rng.uniform(0, 6)
        found = nearby(gates, np.rec.array(course)[()], index, Vec(*point), within)
        gaps = np.linalg.norm(gates.centre - point, axis=1) - gates.bounding_radius
        assert set(np.flatnonzero(gaps <= within)) <= set(found)
        searched.append(len(found))
    assert np.median(searched) <= 17


def test_the_quick_arctangent_is_the_exact_one():
    angles = np.linspace(0, np.pi, 1001)
    quick = [angle_of(3 * np.cos(angle), 3 * np.sin(angle)) for angle in angles]
    np.testing.assert_allclose(quick, angles, atol=2e-5)
