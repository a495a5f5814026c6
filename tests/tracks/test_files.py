import json

import pytest

from tracks.base.errors import InputError
from tracks.courses import pack
from tracks.files import load_track, save_track, to_document

START = {"position": [0, 0, 0]}


def written(tmp_path, document, encoding="utf-8"):
    path = tmp_path / "mine.json"
    path.write_text(document if isinstance(document, str) else json.dumps(document), encoding)
    return path


@pytest.mark.parametrize(
    ("name", "gates"),
    [
        ("soccer_field_easy", 12),
        ("SOCCER_FIELD_MEDIUM", 25),
        ("Qualifier_Tier_1", 20),
        ("final_tier_1", 21),
    ],
)
def test_the_real_tracks_are_built_in_under_any_letter_case(name, gates):
    track = load_track(name)
    assert (track.name.lower(), len(track.gates)) == (name.lower(), gates)
    assert track.source


def test_a_bare_gate_stands_upright_on_the_bisector(tmp_path):
    gates = [{"position": [10, 0, 0]}, {"position": [10, 30, -9]}]
    track = load_track(written(tmp_path, {"start": START, "gates": gates}))
    normals = pack([track]).gates["normal"]
    assert normals.ravel() == pytest.approx([0.5**0.5, 0.5**0.5, 0, 0, 1, 0], abs=1e-6)
    assert (track.name, track.gates[0].width, track.floor_z) == ("mine", 1.6, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_track_survives_a_round_trip(tmp_path, soccer, encoding):
    assert load_track(written(tmp_path, to_document(soccer), encoding)) == soccer


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gates": [{"positon": [0, 5, 0]}]}, "positon"),
        ({"gates": [{"position": [0, 5]}]}, "length 3"),
        ({"gates": [{"position": [0, float("nan"), 0]}]}, r"position\[1\]"),
        ({"gates": [{"position": [0, 5, 0], "orientation_wxyz": [0] * 4}]}, "zero quaternion"),
        ({"gates": [{"position": [0, 5, 0], "width": 0.5}]}, "too small"),
        ({"laps": 10**9}, "laps must be at most"),
        ({"laps": 1.5}, "laps"),
        ({"corridor_m": -1}, "corridor_m"),
        ({"gates": [{"position": [0, 5, 0]}, {"position": [0, 9e9, 0]}]}, r"- at `\$.gates\[1\]`"),
        ({"gates": []}, "gates"),
        ({"floor_z": -1}, "under `floor_z`"),
        ({"version": 2, "laps": 3}, "newer"),
    ],
)
def test_a_bad_track_is_named_for_what_it_is(tmp_path, change, cause):
    document = {"start": START, "gates": [{"position": [0, 5, 0]}]} | change
    with pytest.raises(InputError, match=cause):
        load_track(written(tmp_path, document))


def test_a_repeated_key_is_not_silently_dropped(tmp_path):
    with pytest.raises(InputError, match="'floor_z' appears twice"):
        load_track(written(tmp_path, '{"floor_z": 1, "floor_z": 2}'))


@pytest.mark.parametrize("opening", ["[", '{"gates":'])
def test_deep_nesting_is_named(tmp_path, opening):
    with pytest.raises(InputError, match="nested too deeply"):
        load_track(written(tmp_path, opening * 100_000))


@pytest.mark.parametrize("name", [None, 3, "x" * 5000], ids=["None", "3", "long"])
def test_what_cannot_be_a_name_or_a_path_is_refused(name):
    with pytest.raises(InputError, match="Give a"):
        load_track(name)


def test_saving_replaces_no_file(tmp_path, soccer):
    path = written(tmp_path, "precious")
    with pytest.raises(InputError, match="exists"):
        save_track(soccer, path)
    assert path.read_text() == "precious"
