from dataclasses import replace

import pytest

from tracks.base.errors import InputError
from tracks.files import BUILTIN, load_track
from tracks.generator import random_tracks
from tracks.plausibility import check_raceable
from tracks.track import Gate, Start, Track

pytestmark = pytest.mark.filterwarnings("error")
DIVE = (0.70711, 0.70711, 0, 0)


def through(*gates, **planes):
    gates = [gate if isinstance(gate, Gate) else Gate(gate) for gate in gates]
    return Track("", Start((0, 0, 0)), gates, **planes)


def only_note(track):
    with pytest.warns(UserWarning) as notes:  # noqa: PT030 (the caller checks the text)
        check_raceable(track)
    [note] = notes
    return str(note.message)


@pytest.mark.parametrize(
    ("track", "cause"),
    [
        (through((0, 6, -1), (4, 15, 0), floor_z=0), r"gate 2, at \(4.0, 15.0, 0.0\).* floor"),
        (through((0, 6, -3), (4, 15, -1), ceiling_z=-3), "gate 1, .* ceiling"),
        (through(Gate((0, 6, -0.2), DIVE, 5, 5), floor_z=0), "gate 1, .* floor"),
        (through((0, 6, -0.2), floor_z=0.2, ceiling_z=-0.3), "gate 1, .* ceiling"),
    ],
)
def test_a_gate_that_a_plane_shuts_is_refused_by_number(track, cause):
    with pytest.raises(InputError, match=cause):
        check_raceable(track)


def test_an_opening_that_the_flown_drone_cannot_pass_is_refused_by_number():
    track = through((0, 6, -1), Gate((0, 12, -1), width=3, height=1))
    check_raceable(track, radius_m=0.49)
    with pytest.raises(InputError, match=r"gate 2, 3 by 1 m, is too small .* radius 0\.5 m"):
        check_raceable(track, radius_m=0.5)


def test_headroom_is_measured_with_the_flown_drone():
    track = through((0, 6, -0.4), floor_z=0)
    check_raceable(track)
    with pytest.raises(InputError, match=r"gate 1, .* 0\.6 m radius of the floor"):
        check_raceable(track, radius_m=0.6)


def test_an_arch_can_be_passed_and_gets_only_a_note():
    assert "gate 1" in only_note(through(Gate((0, 6, 0), width=4, height=4), floor_z=0))


def test_heights_taken_for_z_get_a_note():
    assert "z points down" in only_note(through((0, 6, 2), (4, 15, 3), (4, 25, 6)))


def test_centimetres_get_a_note():
    track = through((0, 600, -200), (400, 1500, -200), (400, 2500, -200))
    assert "centimetres" in only_note(track)


@pytest.mark.parametrize(
    "slip",
    [
        lambda w, x, y, z: (-z, -y, x, w),
        lambda w, x, y, z: (x, y, z, w),
        lambda w, x, y, z: (w - z, x, y, w + z),
    ],
    ids=["backwards", "xyzw", "sideways"],
)
def test_gates_that_face_the_wrong_way_get_a_note(soccer, slip):
    gates = [replace(g, orientation_wxyz=slip(*g.orientation_wxyz)) for g in soccer.gates]
    assert "(12 of 12) face against or across" in only_note(replace(soccer, gates=gates))


def test_real_random_and_odd_but_sound_tracks_pass_in_silence():
    odd = [
        through((0, 6, -1), Gate((4, 15, -2), (0.966, 0, 0, -0.259), 2.4), floor_z=0.5),
        through((0, 6, -1), (0, 6, -4), (0, 6, -7), (0, 6, -10)),
        through((0, 6, -1), (0, 12, -1), ceiling_z=-1.3),
        through((0, 6, 2), (4, 15, 3), floor_z=5),
        through(*(Gate((0, y, -2), width=8, height=8) for y in (3000, 7000))),
        through(*(Gate((1, z / 10, z), DIVE) for z in (5, 10, 15)), floor_z=20),
    ]
    for track in [*map(load_track, BUILTIN), *random_tracks(300), *odd]:
        check_raceable(track)
