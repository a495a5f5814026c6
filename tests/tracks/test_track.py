import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

from tracks.base.errors import InputError
from tracks.courses import pack_gates
from tracks.files import load_track, to_document
from tracks.track import Gate, Start, Track

PAD = Start((0, 0, 0))
GATE = Gate((0, 5, -1))


def normals(gates):
    return pack_gates(gates)["normal"].round(6).tolist()


def test_bare_gates_give_the_same_track_in_python_as_in_a_file(tmp_path):
    points = [[6, 0, -1], [15, 0, -1], [24, 0, -1]]
    document = {"start": {"position": [0, 0, 0]}, "gates": [{"position": p} for p in points]}
    (tmp_path / "north.json").write_text(json.dumps(document))
    track = Track("north", PAD, [Gate(point) for point in points])
    assert track == load_track(tmp_path / "north.json")
    assert normals(track.gates) == [[1, 0, 0]] * 3


def test_a_bare_gate_faces_east_until_a_track_turns_it():
    bare = Gate((6, 0, 0))
    assert normals([bare]) == [[0, 1, 0]]
    for copy in (replace(bare, width=2), pickle.loads(pickle.dumps(bare)), Gate((6, 0, 0), None)):
        assert normals(Track("", PAD, [copy]).gates) == [[1, 0, 0]]


def test_a_given_orientation_is_kept_even_if_it_is_east():
    assert normals(Track("", PAD, [Gate((6, 0, 0), (1, 0, 0, 0))]).gates) == [[0, 1, 0]]


def test_arrays_and_float32_are_stored_as_plain_floats():
    one = np.float32(1)
    gate = Gate(np.array([0, 5, -1], "f4"), [one, 0, 0, 0], width=2 * one, height=np.int64(2))
    track = Track("", Start((np.float64(0), 0, 0), 90 * one), iter([gate]), floor_z=one)
    plain = Track("", Start((0, 0, 0), 90), (Gate((0, 5, -1), (1, 0, 0, 0), 2, 2),), 1)
    assert {track} == {plain}
    assert json.dumps(to_document(track)) == json.dumps(to_document(plain))
    assert {type(part) for part in (*track.start.position, *gate.position, gate.width)} == {float}


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Gate((0.0, math.nan, 0.0)), r"position\[1\] must be a number"),
        (lambda: Gate((0, 10**400, 0)), r"position\[1\] must be a number"),
        (lambda: Gate((0, "5", 0)), r"position\[1\] must be a number"),
        (lambda: Gate((0, 5)), "3 numbers"),
        (lambda: Gate("123"), "3 numbers"),
        (lambda: Gate({1, 2, 3}), "3 numbers"),
        (lambda: Gate(np.zeros((3, 3))), r"position\[0\]"),
        (lambda: Gate((0, 5, 0), 90), "4 numbers"),
        (lambda: Gate((0, 5, 0), (0, 0, 0, 0)), "zero quaternion"),
        (lambda: replace(GATE, width=0.6), "too small"),
        (lambda: replace(GATE, height=True), "height must be a number"),
        (lambda: replace(GATE, depth=0), "depth"),
        (lambda: Start((0, 0, 0), math.inf), "yaw_deg"),
        (lambda: Start(None), "3 numbers"),
        (lambda: Track("", PAD, ()), "from 1 to 10000 gates, not 0"),
        (lambda: Track("", PAD, GATE), "list of Gates"),
        (lambda: Track("", PAD, [(0, 5, 0)]), "each be a Gate"),
        (lambda: Gate((0, 5, 0), heading_deg=math.nan), "heading_deg must be a number"),
        (lambda: Gate((0, 5, 0), (1, 0, 0, 0), heading_deg=0), "not both"),
        (lambda: Track("", PAD, [GATE], laps=0), "laps must be a whole number"),
        (lambda: Track("", PAD, [GATE], laps=2.5), "laps must be a whole number"),
        (lambda: Track("", PAD, [GATE], laps=True), "laps must be a whole number"),
        (lambda: Track("", PAD, [GATE] * 3, laps=3334), "at most 3333"),
        (lambda: Track("", PAD, [GATE], laps=10**30), "at most 10000"),
        (lambda: Track("", PAD, [GATE], corridor_m=0), "corridor_m"),
        (lambda: Track("", PAD, [GATE], corridor_m=math.inf), "corridor_m"),
        (lambda: Track("", (0, 0, 0), [GATE]), "must be a Start"),
        (lambda: Track(None, PAD, [GATE]), "name"),
        (lambda: Track("", PAD, [GATE], floor_z=math.nan), "floor_z"),
        (lambda: Track("", PAD, [GATE], floor_z=-0.5), "The start is under"),
        (lambda: replace(Track("", PAD, [GATE]), ceiling_z=-0.5), "Gate 1 is over"),
    ],
)
def test_a_wrong_value_is_refused_in_one_line(build, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        build()
    assert "\n" not in str(refusal.value)
