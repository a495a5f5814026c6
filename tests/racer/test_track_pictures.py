from itertools import combinations

import numpy as np
import pytest
from matplotlib.quiver import Quiver

from racer.report.pictures import lap_picture
from tracks.files import load_track
from tracks.generator import random_tracks
from tracks.track import Gate, Start, Track

START = Start((0, -6, -1), 90)
FLOWN_UP = (1, -1, 0, 0)
FLOWN_DOWN = (1, 1, 0, 0)


def drawn(track):
    """Return the views from above and from the side, as they are when they are saved."""
    figure = lap_picture(track, "title")
    figure.draw_without_rendering()
    return figure.axes


def arrows_of(top):
    """Return each arrow's tail as east and north, and its heading on the paper in degrees."""
    [quiver] = (each for each in top.collections if isinstance(each, Quiver))
    tips = [max(path.vertices, key=np.linalg.norm) for path in quiver.get_paths()]
    headings = [round(np.degrees(np.arctan2(right, up))) % 360 for right, up in tips]
    return list(zip(quiver.get_offsets().tolist(), headings, strict=True))


def test_each_arrow_points_along_its_gates_heading():
    headings = [0, 45, 90, 200, 315]
    gates = [Gate((n, 5 * n, -2), heading_deg=heading) for n, heading in enumerate(headings)]
    top, _ = drawn(Track("fan", START, gates))
    assert arrows_of(top) == [([5 * n, n], heading) for n, heading in enumerate(headings)]


def test_a_frame_flown_both_ways_has_two_arrows_with_a_number_at_each(there_and_back):
    top, _ = drawn(there_and_back)
    assert [heading for tail, heading in arrows_of(top) if tail == [6, 0]] == [90, 270]
    [leaders] = (each for each in top.collections if each.get_gid() == "leaders")
    out, _, back, _ = (leader[0][0] for leader in leaders.get_segments())
    assert back < 6 < out


def test_a_flat_gate_says_up_or_down_and_lies_flat_from_the_side():
    gates = [Gate((0, 0, -4), FLOWN_UP), Gate((0, 8, -3), FLOWN_DOWN)]
    top, side = drawn(Track("flat", START, gates))
    assert arrows_of(top) == []
    signs = {each.get_label(): each.get_offsets().tolist() for each in top.collections}
    assert (signs["flown up"], signs["flown down"]) == ([[0, 0]], [[8, 0]])
    for axes in (top, side):
        assert [text.get_text() for text in axes.texts] == ["1 up", "2 down"]
    heights = side.lines[0].get_ydata()
    assert heights[np.isfinite(heights)] == pytest.approx([4, 4, 3, 3])


TRACKS = {
    "a tower": lambda: Track(
        "tower", START, [Gate((0, 0, -3 * n), heading_deg=90) for n in range(30)]
    ),
    "Final_Tier_1": lambda: load_track("Final_Tier_1"),
    "Split_S": lambda: load_track("Split_S"),
    "500 gates": lambda: random_tracks(1, 0, gates=500)[0],
}


@pytest.mark.parametrize(
    ("name", "count"), [("a tower", 30), ("Final_Tier_1", 21), ("Split_S", 19), ("500 gates", 39)]
)
def test_labels_lie_inside_their_view_and_do_not_overlap(name, count):
    for axes in drawn(TRACKS[name]()):
        boxes = [text.get_window_extent() for text in axes.texts]
        assert len(boxes) == count
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(axes.bbox.contains(*corner) for box in boxes for corner in box.corners())
