"""Laps and repeated gates, from the referee's rule to races over RPC and their reports."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hjb_racer as api
from hjb_racer import Mock
from policies.state import at_rest
from racer.link import Reading
from racer.referee import Referee
from tracks.courses import pack
from tracks.files import load_track
from tracks.track import Gate, Start, Track


def lettered(order, laps=1):
    """Gates A, B, C, … stand 10 m apart and face east. A small letter is flown westward."""
    return Track("", Start((0, -5, 0)), [gate_of(letter) for letter in order], laps=laps)


def gate_of(letter):
    north = 10 * (ord(letter.upper()) - ord("A"))
    return Gate((north, 0, 0), heading_deg=90 if letter.isupper() else 270)


def score_after(track, flown):
    """Return the passes counted and forfeited, and whether the race is over."""
    points = []
    for letter in flown:
        north = gate_of(letter).position[0]
        side = 1 if letter.isupper() else -1
        # The drone changes sides high over the gates.
        points += [(north, -side, -9), (north, -side, 0), (north, side, 0), (north, side, -9)]
    first, *readings = (
        Reading(float(n), at_rest(np.array([point], float)), np.array([False]))
        for n, point in enumerate(points)
    )
    referee = Referee(pack([track]), first)
    for reading in readings:
        referee.judge(reading)
    return referee.scores["passed"][0], referee.scores["missed"][0], referee.finished[0]


@pytest.mark.parametrize("track", [lettered("ABCD", laps=2), lettered("ABCDABCD")])
@pytest.mark.parametrize(
    ("flown", "score"),
    [
        ("ABCDABCD", (8, 0, True)),
        ("ABCD", (4, 0, False)),
        ("AABBAaCDABCD", (8, 0, True)),  # A frame of this lap is flown again.
        ("ABCDDABCD", (8, 0, True)),  # So is the last of the lap before.
        ("ACDABCD", (7, 1, True)),
        ("ABCDACD", (7, 1, True)),
        ("ABCDBCD", (7, 1, True)),
        ("ABCABC", (3, 0, False)),  # A lap ends only at its last gate.
        ("ABCABCD", (4, 0, False)),
        ("abcd", (0, 0, False)),
    ],
)
def test_a_crossing_counts_only_within_its_lap(track, flown, score):
    assert score_after(track, flown) == score


@pytest.mark.parametrize(
    ("order", "flown", "score"),
    [
        ("ABaC", "ABaC", (4, 0, True)),
        ("ABaC", "AaBaC", (4, 0, True)),  # The drone falls back through the first gate.
        ("ABaC", "aABAC", (3, 1, True)),
        ("ABCDA", "AA", (1, 0, False)),
        ("ABab", "ABb", (2, 0, False)),
        ("Aa", "Aa", (2, 0, True)),
        ("AAA", "AA", (2, 0, False)),
    ],
)
def test_a_crossing_counts_once_and_in_its_own_direction(order, flown, score):
    assert score_after(lettered(order), flown) == score


def test_two_gates_in_one_step_count_for_one_lap():
    track = Track(
        "", Start((0, -5, 0)), [Gate((0, y, 0), heading_deg=90) for y in (0, 0.3)], laps=3
    )
    before, after = (at_rest(np.array([[0.0, y, 0]])) for y in (-1, 1))
    referee = Referee(pack([track]), Reading(0.0, before, np.array([False])))
    referee.judge(Reading(1.0, after, np.array([False])))
    assert referee.scores["next_gate"] == 2


def test_a_race_of_laps_is_flown_recorded_and_reported(lockstep, circuit, tmp_path):
    address, world = lockstep(circuit)
    result = api.race("lookahead", circuit, sim=Mock(address), out=tmp_path)
    assert (result["clean"], result["gates_passed"], result["gates_total"]) == (True, 8, 8)
    assert len(world.level.gate_numbers) == len(world.sim.courses.gates) == 4
    assert world.race.last_gates[0] == 7

    cut = tmp_path / "cut.csv"
    with Path(result["record"]).open() as record:
        cut.write_text("".join(record.readlines()[:-1]))
    [row] = api.report([cut], out=tmp_path / "report")
    assert (row["gates_passed"], row["gates_total"]) == (8, 8)
    assert row["time_s"] == pytest.approx(result["time_s"], abs=2e-3)


def test_a_gate_is_raced_both_ways_on_the_mock(lockstep, there_and_back, tmp_path):
    address, world = lockstep(there_and_back)
    result = api.race("lookahead", there_and_back, sim=Mock(address), out=tmp_path)
    assert (result["finished"], result["gates_passed"]) == (True, 4)
    assert list(world.level.gate_numbers) == ["Gate00", "Gate01", "Gate03"]


def test_a_simulator_that_knows_one_pass_of_each_gate_confirms_no_more(lockstep, circuit, tmp_path):
    address, _ = lockstep(replace(circuit, laps=1))
    with pytest.warns(UserWarning, match="simulator") as notes:
        result = api.race("lookahead", circuit, sim=Mock(address), out=tmp_path)
    assert any("one pass of each gate" in str(note.message) for note in notes)
    assert (result["ending"], result["gates_passed"]) == ("unconfirmed", 4)


def test_split_s_is_not_asked_for_as_a_level(lockstep, sprint, tmp_path):
    address, world = lockstep(replace(sprint, floor_z=None, start=Start((0, 0, -1), 90)))
    with pytest.warns(UserWarning, match="not those of Split_S"):
        api.race("lookahead", "split_s", sim=Mock(address), out=tmp_path)
    assert world.level.track.name == "sprint"


def test_a_frame_that_a_script_moves_takes_all_its_passes_along(lockstep):
    _, world = lockstep(load_track("Split_S"))
    world.change_gate(2, Gate((30, 0, -2), heading_deg=0))
    gates = world.level.courses.gates
    assert np.flatnonzero(gates["centre"][:, 0] == 30).tolist() == [2, 9, 16]
    assert gates["lap"].tolist() == [n // 7 for n in range(19)]
