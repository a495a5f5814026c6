import hashlib
from collections import Counter

import numpy as np
import pytest

from tracks import generator
from tracks.base.vectors import vec
from tracks.courses import pack
from tracks.distance import frame_surface
from tracks.files import load_track, save_track
from tracks.generator import TRAINING, random_tracks


@pytest.fixture(scope="module")
def evaluation_set():
    return random_tracks(1000)


def features(track):
    gates = pack([track]).gates
    legs = np.diff(gates["centre"], axis=0)
    normals = gates["normal"]
    lengths = np.linalg.norm(legs, axis=1)
    tilts = np.abs(normals[:, 2])
    openings = 2 * gates["half_size"][:, ::2]
    to_start = track.start.position - gates["centre"][0]
    behind = to_start @ normals[0] / np.linalg.norm(to_start)
    found = {
        "leg under 3.5 m": lengths.min() < 3.5,
        "leg over 75 m": lengths.max() > 75,
        "climb over 25 m": legs[:, 2].min() < -25,
        "drop over 25 m": legs[:, 2].max() > 25,
        "hairpin": (normals[1:] * normals[:-1]).sum(axis=1).min() < -0.85,
        "steep approach": (np.abs(legs[:, 2]) / lengths).max() > np.sin(np.radians(50)),
        "tilted gate": ((tilts > 0.3) & (tilts < 0.99)).any(),
        "flat gate": tilts.max() > 0.999,
        "opening of 1.2 m": openings.min() < 1.201,
        "opening over 4.5 m": openings.max() > 4.5,
        "start beside": abs(behind) < 0.5,
        "start behind": behind > 0.5,
    }
    return [name for name, present in found.items() if present]


def test_each_feature_is_in_a_tenth_of_the_evaluation_set(evaluation_set):
    counts = Counter(name for track in evaluation_set for name in features(track))
    assert len(counts) == 12
    assert min(counts.values()) >= 100, counts


def test_the_evaluation_set_spans_what_real_levels_hold(evaluation_set):
    legs = np.vstack([np.diff([gate.position for gate in t.gates], axis=0) for t in evaluation_set])
    lengths = np.linalg.norm(legs, axis=1)
    assert (lengths.min() < 2.1, lengths.max() > 290) == (True, True)
    assert (legs[:, 2].min() < -40, legs[:, 2].max() > 40) == (True, True)


def test_the_evaluation_set_is_fixed_and_is_not_the_training_set(evaluation_set):
    lengths = np.round([track.length_m for track in evaluation_set], 2)
    assert hashlib.sha256(lengths.tobytes()).hexdigest()[:12] == "3460c8b1c6a1"
    assert not {t.gates for t in evaluation_set} & {
        t.gates for t in random_tracks(100, 0, TRAINING)
    }


def test_frames_stay_a_metre_from_each_other_the_start_and_the_floor(evaluation_set):
    edge = np.linspace(-1, 1, 9)
    outline = np.array(
        [(x, y, z) for x in edge for y in (-1, 1) for z in edge if 1 in (abs(x), abs(z))]
    )
    for track in evaluation_set[:150]:
        gates = pack([track]).gates.view(np.recarray)
        for gate in gates:
            axes = np.array([gate.across, gate.normal, gate.down])
            points = gate.centre + (outline * gate.half_size * (4 / 3, 1, 4 / 3)) @ axes
            assert track.floor_z is None or points[:, 2].max() <= track.floor_z - 0.999
            assert frame_surface(gate, vec(*track.start.position), False).distance >= 1
            for other in gates:
                if (
                    0
                    < np.linalg.norm(other.centre - gate.centre)
                    < gate.bounding_radius + other.bounding_radius + 1
                ):
                    surfaces = (frame_surface(other, vec(*point), False) for point in points)
                    assert min(surface.distance for surface in surfaces) >= 1


def test_a_long_track_turns_back_before_the_edge_of_the_world(monkeypatch):
    def farthest():
        return max(np.linalg.norm(gate.position) for gate in random_tracks(1, gates=500)[0].gates)

    assert farthest() > 500
    monkeypatch.setattr(generator, "_TURN_BACK_M", 100)
    assert farthest() < 500


def test_a_generated_track_survives_its_file(evaluation_set, tmp_path):
    save_track(evaluation_set[3], tmp_path / "track.json")
    assert load_track(tmp_path / "track.json") == evaluation_set[3]
