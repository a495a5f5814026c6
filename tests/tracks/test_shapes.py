import numpy as np
import pytest

from tracks.courses import pack_gates
from tracks.shapes import frame_faces, opening_outlines, rim_points
from tracks.track import Gate, upright

CENTRE = (10, 20, -3)
NORTHWARD = pack_gates([Gate(CENTRE, upright(1, 0), width=6, height=3, depth=0.5)])


def test_an_outline_goes_round_the_opening_and_then_breaks():
    *corners, gap = opening_outlines(NORTHWARD) - CENTRE
    assert np.abs(corners) == pytest.approx(np.tile([0, 3, 1.5], (5, 1)), abs=1e-5)
    assert np.linalg.norm(np.diff(corners, axis=0), axis=1) == pytest.approx([6, 3, 6, 3])
    assert np.isnan(gap).all()


def test_the_faces_add_up_to_the_surface_of_the_frame():
    a, b, c, d = frame_faces(NORTHWARD).swapaxes(0, 1)
    area = np.linalg.norm(np.cross(c - a, d - b), axis=1).sum() / 2
    assert area == pytest.approx(2 * (8 * 4 - 6 * 3) + 0.5 * (24 + 18))


def test_the_rim_lies_on_the_outer_edge():
    _, east, down = np.abs(rim_points(NORTHWARD[0]) - CENTRE).T
    assert np.maximum(east / 4, down / 2) == pytest.approx(1, abs=1e-5)
