"""Laps, gates that are listed again, and frames that overlap."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from tracks.base.errors import InputError
from tracks.base.vectors import Vec
from tracks.courses import pack
from tracks.files import load_track, save_track
from tracks.gate_lists import read_gate_list
from tracks.geometry import nearby
from tracks.plausibility import check_raceable
from tracks.track import FROM_SIMULATOR, Gate, Start, Track

PAD = Start((0, -5, 0))
EAST = Gate((0, 0, 0), heading_deg=90)
FAR = Gate((0, 20, 0), heading_deg=90)


def normals(track):
    return pack([track]).gates["normal"].round(5).tolist()


def test_a_heading_is_the_compass_direction_of_flight(tmp_path):
    gates = [{"position": [10 * n, 0, 0], "heading_deg": 90 * n} for n in range(4)]
    path = tmp_path / "compass.json"
    path.write_text(json.dumps({"start": {"position": [-5, 0, 0]}, "gates": gates}))
    assert normals(load_track(path)) == [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]]


def test_laps_repeat_the_list(circuit):
    gates, [course], _ = pack([replace(circuit, corridor_m=2.5)])
    assert (course["count"], course["corridor_m"]) == (8, 2.5)
    assert gates["frame"].tolist() == [0, 1, 2, 3] * 2
    assert gates["lap"].tolist() == [0] * 4 + [1] * 4
    assert circuit.length_m == pytest.approx(5 + 7 * math.hypot(8, 8))


def test_frames_and_laps_are_counted_within_each_course(sprint, there_and_back):
    gates = pack([sprint, replace(there_and_back, laps=2)]).gates
    assert gates["frame"].tolist() == [0, 1, 0, 1, 0, 3, 0, 1, 0, 3]
    assert gates["lap"].tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 3, 3]


def test_bare_gates_face_the_same_way_with_laps_as_written_out():
    square = [Gate(place) for place in ((0, 0, 0), (0, 9, 0), (9, 9, 0), (9, 0, 0))]
    lapped = Track("", PAD, square, laps=2)
    assert lapped.passes == Track("", PAD, square * 2).passes
    assert normals(lapped)[3] == pytest.approx([-(0.5**0.5), -(0.5**0.5), 0], abs=1e-5)


@pytest.mark.parametrize("offset", [(0, 0, 0.01), (-0.03, 0, -0.04), (0, 0.05, 0)])
@pytest.mark.parametrize(("heading", "east"), [(90, 1), (93, 1), (270, -1)])
def test_an_entry_within_five_centimetres_is_the_first_ones_frame(offset, heading, east):
    track = Track("", PAD, [replace(EAST, width=3), FAR, Gate(offset, heading_deg=heading)])
    assert list(track.frames) == [0, 1]
    assert (track.gates[2].position, track.gates[2].width) == ((0, 0, 0), 3)
    assert normals(track)[2] == [0, east, 0]
    check_raceable(track)


def test_a_tilted_frame_is_the_same_solid_from_behind():
    tilted = Gate((0, 0, 0), (0.9, 0.3, 0.2, 0.1), width=3)
    first, _, back = pack([Track("", PAD, [tilted, FAR, Gate((0, 0, 0))])]).gates
    for axis, sign in (("across", -1), ("normal", -1), ("down", 1)):
        np.testing.assert_allclose(back[axis], sign * first[axis], atol=1e-6)


def test_a_bare_entry_takes_the_plane_of_one_that_has_an_orientation():
    track = Track("", PAD, [Gate((0, 0, 0)), FAR, Gate((0, 0, 0), heading_deg=240)])
    assert normals(track)[0] == pytest.approx([0.5, 0.75**0.5, 0], abs=1e-5)


def test_a_size_that_is_lost_gets_a_note():
    with pytest.warns(UserWarning, match="Gate 3 is gate 1 again.*1.6 by 1.6 m, not 3 by 1.6"):
        assert Track("", PAD, [EAST, FAR, replace(EAST, width=3)]).gates[2] == EAST


def test_a_list_that_closes_its_own_loop_gets_a_note_with_laps(circuit):
    with pytest.warns(UserWarning, match="twice in a row"):
        check_raceable(replace(circuit, gates=(*circuit.gates, circuit.gates[0])))


def test_saving_keeps_laps_corridor_and_repeats(there_and_back, tmp_path):
    track = replace(there_and_back, laps=3, corridor_m=1.5)
    save_track(track, tmp_path / "saved.json")
    assert load_track(tmp_path / "saved.json") == track


def test_split_s_has_nineteen_passes_of_seven_frames():
    assert pack([load_track("split_s")]).gates["frame"].tolist() == [n % 7 for n in range(19)]


@pytest.mark.parametrize(
    ("position", "heading", "overlaps"),
    [
        # A frame is 2.133 m across and 0.2 m deep.
        ((0.06, 0, 0), 90, True),
        ((0, 0, 0), 0, True),
        ((0, 0.15, 0), 90, True),
        ((0, 0.2, 0), 90, False),
        ((0, 0, -2.05), 90, True),
        ((0, 0, -2.13), 90, False),
        ((1, 1.1, 0), 0, True),
        ((1, 1.2, 0), 0, False),
        ((1.5, 0.5, 0), 135, True),
        ((1.9, 0.9, 0), 135, False),
    ],
)
@pytest.mark.filterwarnings("ignore:Most gates")
def test_frames_that_overlap_open_but_are_not_raced(position, heading, overlaps, tmp_path):
    gates = [
        EAST,
        FAR,
        EAST,
        replace(FAR, position=(0, 30, 0)),
        Gate(position, heading_deg=heading),
    ]
    save_track(Track("", PAD, gates), tmp_path / "near.json")
    track = load_track(tmp_path / "near.json")
    assert track.gates[4].position == position
    check_raceable(replace(track, source=FROM_SIMULATOR))
    if overlaps:
        with pytest.raises(InputError, match="gates 1 and 5 overlap"):
            check_raceable(track)
    else:
        check_raceable(track)


def test_the_last_two_of_ten_thousand_frames_are_found_to_overlap():
    gates = [Gate((0, 0.5 * n, 0), heading_deg=90) for n in range(9999)]
    with pytest.raises(InputError, match="gates 9999 and 10000 overlap"):
        check_raceable(Track("", PAD, [*gates, Gate((1, 4999, 0), heading_deg=90)]))


def test_an_imported_list_may_repeat_a_gate_but_not_overlap_one(tmp_path):
    path = tmp_path / "gates.csv"
    path.write_text("x,y,z,heading_deg\n0,0,0,90\n0,9,0,90\n0,0,0.01,270\n")
    assert read_gate_list(path).first_entries == (0, 1, 0)
    path.write_text("x,y,z,heading_deg\n0,0,0,90\n0,9,0,90\n0,0,0.5,270\n")
    with pytest.raises(InputError, match="gates 1 and 3 overlap"):
        read_gate_list(path)


def test_nearby_holds_this_laps_pass_of_each_near_frame_and_spares_the_other_laps():
    angles = np.arange(12) * math.tau / 12
    ring = [Gate((20 * math.cos(angle), 20 * math.sin(angle), 0)) for angle in angles]
    gates, [course], _ = pack([Track("", PAD, ring, laps=100)])
    gates = gates.view(np.recarray)
    rng = np.random.default_rng(0)
    for index in rng.integers(1200, size=300):
        point = gates.centre[index] + rng.normal(0, 10, 3)
        found = nearby(gates, np.rec.array(course)[()], index, Vec(*point), 5)
        gaps = np.linalg.norm(gates.centre - point, axis=1) - gates.bounding_radius
        assert {near for near in np.flatnonzero(gaps <= 5) if near // 12 == index // 12} <= {*found}
        assert len(found) <= 129
