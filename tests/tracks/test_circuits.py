"""Random ladders and circuits are repeatable, varied and fair."""

import math
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest

from tracks.circuits import random_circuits
from tracks.courses import pack
from tracks.files import load_track
from tracks.generator import TRAINING
from tracks.plausibility import check_raceable


@pytest.fixture(scope="module")
def tracks():
    return random_circuits(300)


def features(track):
    gates = pack([track]).gates[: len(track.gates)]
    found = {f"{track.laps} laps"}
    for one, other in combinations(gates, 2):
        way = "one way" if one["normal"] @ other["normal"] > 0 else "both ways"
        north, east, down = other["centre"] - one["centre"]
        if north == east == 0:
            kind = "gate twice" if down == 0 else "descent" if down > 0 else "climb"
            found.add(f"{kind} {way}")
    return found


def test_a_place_in_the_sequence_has_one_track_for_each_seed_and_stream(tracks):
    assert random_circuits(3, first=5) == tracks[5:8]
    others = [*random_circuits(50, 1), *random_circuits(50, 0, TRAINING)]
    assert not {track.gates for track in tracks} & {track.gates for track in others}


def test_every_feature_is_common(tracks):
    counts = Counter(feature for track in tracks for feature in features(track))
    assert len(counts) == 9
    assert min(counts.values()) >= len(tracks) / 12


def test_no_track_is_refused_or_doubted(tracks, recwarn):
    for track in tracks:
        check_raceable(track)
    assert not recwarn.list


def test_gates_stand_over_the_floor_and_face_their_legs(tracks):
    for track in tracks:
        assert all(gate.position[2] + gate.height * 2 / 3 < track.floor_z for gate in track.gates)
        for before, after in pairwise(pack([track]).gates):
            leg = (after["centre"] - before["centre"]) * [1, 1, 0]
            if length := np.linalg.norm(leg):
                assert length > 4.99
                least = min(leg @ before["normal"], leg @ after["normal"]) / length
                assert least > math.cos(math.radians(70.1))


def test_the_command_line_writes_a_circuit(hjb_racer, tmp_path):
    done = hjb_racer("track", "generate", "--random-kind=circuits", "--seed=1", "--out=loop.json")
    assert done.returncode == 0
    assert [load_track(tmp_path / "loop.json")] == random_circuits(1, 1)
