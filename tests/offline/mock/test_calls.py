"""The calls that people's own scripts make."""

import math
import re

import cv2
import numpy as np
import pytest

from racer.adrl.structs import Pose, Quaternion, Vector
from racer.adrl.wire import RefusedError

FREE_YAW = {"is_rate": True, "yaw_or_rate": 0}
SPLINE_TAIL = (True, False, False, 5, 3, False, [1, 0, 0, 1], False, 1.0, "")


@pytest.fixture
def adrl(serve, connect, sprint, tmp_path):
    connection = connect(serve(sprint, clock_speed=20, logs=tmp_path)[0])
    connection.call("enableApiControl", True, "")
    return connection


def vector(adrl, key="position", name=""):
    return list(adrl.call("simGetGroundTruthKinematics", name)[key].values())


def wait(adrl, seconds):
    adrl.call("moveByAngleRatesThrottle", 0, 0, 0, 0, seconds, "drone_2", deadline_s=30)


def test_take_off_velocity_position_and_hover(adrl):
    assert adrl.call("takeoff", 20, "", deadline_s=30)
    assert vector(adrl)[2] == pytest.approx(-2, abs=0.5)
    adrl.send("moveByVelocity", 2, 0, 0, 100, 0, {"is_rate": False, "yaw_or_rate": 90}, "")
    wait(adrl, 6)
    assert vector(adrl, "linear_velocity") == pytest.approx([2, 0, 0], abs=0.1)
    assert vector(adrl, "orientation") == pytest.approx([0.707, 0, 0, 0.707], abs=0.02)
    with pytest.raises(RefusedError, match="already moving"):
        adrl.call("takeoff", 20, "")
    adrl.call("moveToPosition", 3, -4, -5, 3, 3e38, 0, FREE_YAW, -1, 1, "", deadline_s=30)
    adrl.call("hover", "")
    wait(adrl, 6)
    assert vector(adrl) == pytest.approx([3, -4, -5], abs=0.6)


def test_a_spline_needs_gains_and_two_distinct_points(adrl):
    with pytest.raises(RefusedError, match="setTrajectoryTrackerGains"):
        adrl.call("moveOnSpline", [Vector(0, 0, -2)], *SPLINE_TAIL)
    adrl.call("setTrajectoryTrackerGains", [5, 0, 3, 0, 0.4, 0, 0.04, 0, 2, 0, 0.4, 0, 3, 0.1], "")
    for fatal in ([], [Vector(0, 0, -2)] * 2):
        with pytest.raises(RefusedError, match="kills ADRL"):
            adrl.call("moveOnSpline", fatal, *SPLINE_TAIL)
    assert adrl.call("moveOnSpline", [Vector(4, 0, -2)], *SPLINE_TAIL, deadline_s=30)
    assert vector(adrl) == pytest.approx([4, 0, -2], abs=0.4)


def test_pause_stops_the_clock_and_a_step_moves_it(adrl):
    def now():
        return adrl.call("getMultirotorState", "")["timestamp"]

    adrl.call("simPause", True)
    before = now()
    adrl.call("simListSceneObjects", ".*")
    assert now() == before
    adrl.call("simContinueForTime", 0.02)
    assert (now() > before, adrl.call("simIsPaused")) == (True, True)


def test_a_gate_can_be_moved_and_scaled_and_noise_is_three_metres(adrl):
    # A script may even put a gate under the floor.
    assert adrl.call("simSetObjectPose", "Gate0", Pose(Vector(1, 2, 50)), True)
    assert adrl.call("simSetObjectPose", "Gate0", Pose(Vector(1, 2, -3)), True)
    assert adrl.call("simSetObjectScale", "Gate0", Vector(2, 1, 3))
    assert not adrl.call("simSetObjectScale", "Gate9", Vector(2, 1, 3))
    assert adrl.get(Vector, "simGetObjectScale", "Gate0") == Vector(2, 1, 3)
    adrl.call("simStartRace", 2)
    noisy, again = (adrl.get(Pose, "simGetObjectPose", "Gate0", True) for _ in range(2))
    assert (noisy, math.dist(noisy.position.xyz, (1, 2, -3))) == (again, pytest.approx(3))


def test_of_two_drones_that_touch_the_one_behind_is_out_and_the_log_says_so(adrl, tmp_path):
    adrl.call("simStartRace", 1)
    adrl.call("simPause", True)
    for name, y in (("drone_1", 2.0), ("drone_2", 2.2)):
        adrl.call("simSetVehiclePose", Pose(Vector(0, y, -1)), True, name)
    adrl.call("simPause", False)
    wait(adrl, 0.1)
    assert [adrl.call("simGetDisqualified", f"drone_{n}") for n in (1, 2)] == [True, False]
    adrl.call("simResetRace")
    [log] = tmp_path.iterdir()
    assert re.fullmatch(r"\d\d-\d\d-\d{4}_\d\d-\d\d-\d\d_level_sprint_tier_1_1\.log", log.name)
    text = log.read_text()
    assert text.startswith("HEADER Level level_sprint\nHEADER Tier 1\nHEADER RaceNumber 1\n")
    assert re.search(r"drone_2 time \d+ odometry_XYZRPY \(0.000,220.000,(99|100)\.\d{3},", text)
    assert re.search(r"drone_1 time \d+ disqualified 1\n(.*\n)*signature: \d+\n$", text)


def test_the_camera_sees_a_gate_where_a_pinhole_would(adrl):
    adrl.call("simPause", True)
    eastward = Quaternion(0.5**0.5, 0, 0, 0.5**0.5)
    adrl.call("simSetVehiclePose", Pose(Vector(0, 0.65, -1), eastward), True, "")
    asks = [(0, False, False), (0, False, True), (1, True, False)]
    requests = [
        {"camera_name": "fpv_cam", "image_type": t, "pixels_as_float": f, "compress": c}
        for t, f, c in asks
    ]
    raw, png, depth = adrl.call("simGetImages", requests, "", deadline_s=30)
    colour = np.frombuffer(raw["image_data_uint8"], np.uint8).reshape(240, 320, 3)
    assert (cv2.imdecode(np.frombuffer(png["image_data_uint8"], np.uint8), 1) == colour).all()
    assert colour[0, 0, 0] > colour[0, 0, 2]  # The sky is blue, and blue comes first.
    # The frame's face is 4 m from the camera, whose focal length is 160 pixels.
    row = np.reshape(depth["image_data_float"], (240, 320))[115]
    on_face = np.flatnonzero(np.abs(row[160:] - 4) < 1e-3)
    assert (on_face.min(), on_face.max()) == pytest.approx(
        (160 * 0.8 / 4, 160 * 1.067 / 4), abs=1.5
    )
