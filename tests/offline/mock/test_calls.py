"""The calls about splines, the clock, the scene and the race."""

import math
import re

import numpy as np
import pytest

from racer.adrl.structs import Pose, Vector
from racer.adrl.wire import RefusedError
from tracks.track import Gate, Start, Track

SPLINE_TAIL = (True, False, False, 5, 3, False, [1, 0, 0, 1], False, 1.0, "")


def test_a_spline_needs_gains_and_two_distinct_points(adrl):
    with pytest.raises(RefusedError, match="setTrajectoryTrackerGains"):
        adrl.call("moveOnSpline", [Vector(0, 0, -2)], *SPLINE_TAIL)
    adrl.call("setTrajectoryTrackerGains", [5, 0, 3, 0, 0.4, 0, 0.04, 0, 2, 0, 0.4, 0, 3, 0.1], "")
    for fatal in ([], [Vector(0, 0, -2)] * 2):
        with pytest.raises(RefusedError, match="kills ADRL"):
            adrl.call("moveOnSpline", fatal, *SPLINE_TAIL)
    assert adrl.call("moveOnSpline", [Vector(4, 0, -2)], *SPLINE_TAIL)
    assert adrl.vector() == pytest.approx([4, 0, -2], abs=0.4)


def test_pause_stops_the_clock_and_a_step_moves_it(adrl):
    def now():
        return adrl.call("getMultirotorState", "")["timestamp"]

    adrl.call("simPause", True)
    before = now()
    adrl.call("simListSceneObjects", ".*")
    assert now() == before
    adrl.call("simContinueForTime", 0.02)
    assert now() - before == pytest.approx(20e6, abs=3.1e6)
    assert adrl.call("simIsPaused")


def test_a_gate_can_be_moved_and_scaled_and_noise_is_three_metres(adrl):
    # A script may even put a gate under the floor.
    assert adrl.call("simSetObjectPose", "Gate00", Pose(Vector(1, 2, 50)), True)
    assert adrl.call("simSetObjectPose", "Gate00", Pose(Vector(1, 2, -3)), True)
    assert adrl.call("simSetObjectScale", "Gate00", Vector(2, 1, 3))
    assert not adrl.call("simSetObjectScale", "Gate9", Vector(2, 1, 3))
    assert adrl.get(Vector, "simGetObjectScale", "Gate00") == Vector(2, 1, 3)
    adrl.call("simStartRace", 2)
    noisy, again = (adrl.get(Pose, "simGetObjectPose", "Gate00", True) for _ in range(2))
    assert (noisy, math.dist(noisy.position.xyz, (1, 2, -3))) == (again, pytest.approx(3))


def test_of_two_drones_that_touch_the_one_behind_is_out_and_the_log_says_so(adrl, tmp_path):
    adrl.call("simStartRace", 1)
    adrl.call("simPause", True)
    for name, y in (("drone_1", 2.0), ("drone_2", 2.2)):
        adrl.call("simSetVehiclePose", Pose(Vector(0, y, -1)), True, name)
    adrl.call("simPause", False)
    adrl.wait(0.1)
    assert [adrl.call("simGetDisqualified", f"drone_{n}") for n in (1, 2)] == [True, False]
    adrl.call("simResetRace")
    [log] = tmp_path.iterdir()
    assert re.fullmatch(r"\d\d-\d\d-\d{4}_\d\d-\d\d-\d\d_level_sprint_tier_1_1\.log", log.name)
    text = log.read_text()
    assert text.startswith("HEADER Level level_sprint\nHEADER Tier 1\nHEADER RaceNumber 1\n")
    assert re.search(r"drone_2 time \d+ odometry_XYZRPY \(0.000,220.000,(99|100)\.\d{3},", text)
    assert re.search(r"drone_1 time \d+ disqualified 1\n(.*\n)*signature: \d+\n$", text)


def test_soccer_field_has_adrls_names_in_adrls_order(start, soccer):
    adrl = start(soccer)
    gates = [f"Gate0{n}" for n in range(10)] + ["Gate10_21", "Gate11_23"]
    assert adrl.call("simListSceneObjects", ".*") == [*gates, "StartBlock", "drone_1", "drone_2"]
    last = adrl.get(Pose, "simGetObjectPose", "Gate11_23", False)
    assert last.position.xyz == pytest.approx(soccer.gates[11].position)
    # The pads are at (±0.75, −2), and the floor is at z = 3.2.
    block = adrl.get(Pose, "simGetObjectPose", "StartBlock", False)
    assert block.position.xyz == pytest.approx((0, -2, 3.2), abs=0.01)
    assert block.orientation.wxyz == pytest.approx((1, 0, 0, 0))
    assert adrl.get(Vector, "simGetObjectScale", "StartBlock") == Vector(1, 1, 1)
    assert adrl.notes == []


def test_the_names_of_over_a_hundred_gates_sort_as_text(start):
    gates = [Gate((0, 5 * n, -1)) for n in range(1, 103)]
    names = start(Track("long", Start((0, 0, 0), 90), gates)).call("simListSceneObjects", "Gate.*")
    assert names == sorted(names)
    assert names[::101] == ["Gate000", "Gate101"]


def test_a_quirk_shuffles_the_names_and_drops_their_padding(start, soccer):
    names = start(soccer, quirks="shuffled-names").call("simListSceneObjects", "Gate.*")
    numbers = [int(name.split("_")[0][4:]) for name in names]
    assert numbers != sorted(numbers) == list(range(12))
    assert "Gate0" in names


@pytest.mark.parametrize(("north", "name"), [(0.93, "Gate01"), (5, "Ground")])
def test_a_collision_names_what_was_hit(adrl, north, name):
    adrl.place((north, 12, -3))
    adrl.call("simPause", False)
    adrl.wait(0.05)
    while not (collision := adrl.call("simGetCollisionInfo", ""))["has_collided"]:
        adrl.wait(0.01)
    assert collision["object_name"] == name


def test_the_state_log_follows_a_fall(adrl, tmp_path):
    adrl.place((5, 0, -50))
    adrl.call("simLogMultirotorState", True, "")
    adrl.call("simPause", False)
    adrl.wait(0.2)
    adrl.call("simLogMultirotorState", False, "")
    adrl.wait(1)
    [log] = tmp_path.iterdir()
    rows = np.genfromtxt(log, delimiter=",", names=True)
    assert np.diff(rows["time_ns"]) == pytest.approx(15e6, rel=1e-3)
    assert rows["vz"][-1] == pytest.approx(9.81 * 0.2, abs=0.2)
