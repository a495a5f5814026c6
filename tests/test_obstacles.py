"""Races among obstacles, known and hidden, as users run them."""

from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import hjb_racer as api
from hjb_racer import Box, Cylinder, Gate, Start, Track
from policies.discoveries import Contact, Discoveries
from racer.report.reading import read_flights
from tests.offline.mock.conftest import Script
from tracks.boxes import gaps_between
from tracks.scenery import pack_obstacles

OPEN = Track("lane", Start((0, 0, 0), 90), [Gate((0, 5, -2)), Gate((0, 25, -2))], floor_z=0.5)
PILLAR = Cylinder((0, 15, -5), 0.9, 12)
WALL = Box((-3, 15, -5), (8, 0.4, 12))
BLOCKED = replace(OPEN, obstacles=[WALL])


@pytest.mark.parametrize("obstacle", [PILLAR, WALL])
def test_a_network_hits_what_the_racing_line_goes_round(obstacle):
    track = replace(OPEN, obstacles=[obstacle])
    network, line, best = api.evaluate(["lookahead", "racing-line", "best"], track, races=20)
    assert network["failures"] == [{"cause": "obstacle", "gate": 2, "count": 20}]
    assert (line["clean"], best["clean"], best["policy"]) == (20, 20, "racing-line")


def test_recovery_goes_round_a_wall_that_it_starts_behind():
    wide = replace(OPEN, obstacles=[Box((0, 15, -5), (12, 1, 12))])
    row = api.evaluate("lookahead", wide, races=20, recovery=True)
    assert (row["complete"], row["collisions_mean"]) == (20, 1)


def test_transit_goes_round_a_wall():
    gates = [Gate((0, 5, -2)), Gate((0, 70, -2))]
    track = replace(OPEN, gates=gates, obstacles=[Box((0, 35, -5), (8, 1, 12))])
    row = api.evaluate("hjb-rl", track, races=20)
    assert (row["clean"], row["transit_share"] > 0.3) == (20, True)


def test_a_hidden_wall_is_learned_kept_and_written(tmp_path):
    with api.mock(BLOCKED, lockstep=True) as sim:
        series = api.race("racing-line", OPEN, sim=sim, races=4, out=tmp_path)
        first, *_, last = series["results"]
        assert (series["complete"], first["clean"], last["clean"]) == (4, False, True)
        assert last["learned_track"] is None
        assert read_flights(Path(last["record"]))[0].track.obstacles
        *_, learned = filter(None, (result["learned_track"] for result in series["results"]))
        assert api.race("racing-line", learned, sim=sim, out=tmp_path)["clean"]


def test_a_contact_with_what_is_known_teaches_nothing():
    discoveries = Discoveries(BLOCKED, 0.3)
    for point in ((0.9, 24.9, -2), (0, 10, 0.5), (0, 14.8, -2), (1.5, 0, 0)):
        assert not discoveries.touch(Contact(0, np.array(point), np.array([0, -1, 0])))
    assert discoveries.track() == BLOCKED


def test_a_believed_wall_ends_only_where_the_drone_flew_past():
    discoveries = Discoveries(OPEN, 0.3)
    assert discoveries.touch(Contact(0, np.array([0, 15, -2]), np.array([0, -1, 0])))
    discoveries.end_race(np.linspace((2, 10, -2), (2, 20, -2), 50))
    points = np.array([(2, 16, -2), (-4, 16, -2), (0, 16, -6)], float)
    gaps = gaps_between(pack_obstacles(discoveries.track().obstacles), points, points, 9.0)
    assert gaps[0] > 0.5
    assert gaps[1:].max() < 0


def test_the_mock_shows_obstacles_to_its_sensors_and_lists_none():
    with api.mock(BLOCKED, lockstep=True) as sim:
        adrl = Script(sim)
        adrl.place((-2, 10, -2), yaw=90)
        assert adrl.image(1, as_floats=True)[120, 160] == pytest.approx(4.55, abs=0.01)
        blue, green, red = adrl.image(0)[120, 160]
        assert blue < green < red
        adrl.call("simSetSegmentationObjectID", "Obstacle", 77, False)
        assert adrl.image(7)[120, 160, 0] == 77
        assert len(adrl.call("simListSceneObjects", ".*")) == 5
        adrl.call("simPause", False)
        adrl.call("enableApiControl", True, "")
        adrl.call("moveByVelocityZ", 0, 3, -2, 3, 0, {}, "")
        collision = adrl.call("simGetCollisionInfo", "")
        assert collision["object_name"] == "Obstacle"
        assert collision["impact_point"]["y_val"] == pytest.approx(14.8, abs=1e-3)


def test_the_optimum_says_that_it_ignores_obstacles_and_the_report_draws_them(tmp_path):
    with pytest.warns(UserWarning, match="ignores obstacles"):
        lap = api.optimum(BLOCKED, out=tmp_path)
    [row] = api.report([lap["record"]], out=tmp_path / "report")
    assert '"name":"obstacles"' in Path(row["page"]).read_text()


def test_obstacles_end_episodes_of_the_environment():
    roofed = replace(OPEN, obstacles=[Box((0, 0, -3), (3, 3, 0.2))])
    ends = []
    for track in (OPEN, roofed):
        env = gym.make("hjb_racer:HjbRacer-v0", track=track, actions="rates")
        env.reset(seed=0)
        ends.append(any(env.step(np.array([0, 0, 0, 1], np.float32))[2] for _ in range(40)))
    assert ends == [False, True]
