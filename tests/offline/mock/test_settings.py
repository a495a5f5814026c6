"""The mock follows a settings.json."""

import math

import pytest

from hjb_racer.commands.doctor import SETTINGS
from racer.adrl.structs import Pose
from racer.adrl.wire import RefusedError
from tracks.base.errors import InputError


def test_in_adrls_own_settings_only_the_first_drone_has_the_camera(start):
    adrl = start(settings=SETTINGS | {"ViewMode": "NoDisplay"})
    assert adrl.image(0).shape == (240, 320, 3)
    assert adrl.image(1, as_floats=True).shape == (144, 256)
    with pytest.raises(RefusedError, match="drone_2 has no camera 'fpv_cam'"):
        adrl.image(0, name="drone_2")


def test_without_settings_both_drones_have_it(adrl):
    assert adrl.image(1, as_floats=True, name="drone_2").shape == (240, 320)


def test_cameras_have_their_own_pose_and_sizes_and_the_built_in_ones_the_defaults(start):
    depth = {"ImageType": 1, "Width": 8, "Height": 6, "FOV_Degrees": math.nan}
    camera = {"X": math.nan, "Z": -2, "Pitch": -90, "CaptureSettings": [depth]}
    defaults = {"CaptureSettings": [{"ImageType": 5, "Width": 30, "Height": 20}]}
    vehicles = {"solo": {"Cameras": {"down": camera}}}
    adrl = start(settings={"CameraDefaults": defaults, "Vehicles": vehicles})
    assert adrl.image(1, True, "down").tolist() == [pytest.approx([2.5] * 8)] * 6
    assert adrl.image(5, camera="0").shape == (20, 30, 3)


def test_each_vehicle_has_its_own_frame_from_its_spawn_point(start):
    adrl = start(settings={"Vehicles": {"red": {}, "blue": {"X": 4, "Z": -1, "Yaw": 90}}})
    assert adrl.get(Pose, "simGetObjectPose", "blue", False).position.xyz == (4, 0, -1)
    assert adrl.vector() == [0, 0, 0]
    assert adrl.roll_pitch_yaw_deg()[2] == pytest.approx(90)
    adrl.call("simResetRace")
    assert adrl.vector(name="blue") == [-4, 0, 1]
    adrl.call("enableApiControl", True, "blue")
    adrl.call("moveByRollPitchYawZ", 0, 0, 0, -3, 8, "blue")
    assert adrl.get(Pose, "simGetObjectPose", "blue", False).position.z_val == pytest.approx(
        -4, abs=0.01
    )
    assert adrl.notes == []


@pytest.mark.parametrize("count", [1, 3])
def test_any_other_number_than_two_races_from_the_spawn_points(start, remarks, count):
    adrl = start(settings={"Vehicles": {f"d{n}": {"X": -3 * n, "Z": -1} for n in range(count)}})
    adrl.call("simStartRace", 1)
    adrl.call("enableApiControl", True, "d0")
    adrl.call("moveByVelocityZ", 0, 2, -0.2, 5, 0, {}, "d0")
    assert adrl.call("simGetLastGatePassed", "d0") == 0
    assert adrl.notes == []
    assert "exactly two vehicles" in remarks.text


@pytest.mark.parametrize(
    ("in_file", "given", "speed"), [(2.9, None, 2), (0.5, None, 0.5), (4, 1, 1)]
)
def test_clock_speed_is_truncated_as_in_adrl_and_an_explicit_one_wins(start, in_file, given, speed):
    adrl = start(settings={"ClockSpeed": in_file}, clock_speed=given)
    before = adrl.call("getMultirotorState", "SimpleFlight")["timestamp"]
    adrl.wait(1)
    after = adrl.call("getMultirotorState", "")["timestamp"]
    assert (after - before) / 1e9 == pytest.approx(speed, abs=0.02)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ([], "Expected `object`"),
        ({"SimMode": "Car"}, "SimMode"),
        ({"ClockSpeed": 0}, "ClockSpeed"),
        ({"Vehicles": {"a": {"VehicleType": "PX4Multirotor"}}}, "only SimpleFlight"),
        ({"Vehicles": {"a": {"X": math.inf}}}, "X is beyond"),
        ({"Vehicles": {"a\nb": {}}}, "Vehicles"),
        ({"Vehicles": {f"d{n}": {} for n in range(9)}}, "length <= 8"),
        ({"CameraDefaults": {"CaptureSettings": [{"Width": 10**6}]}}, "Width"),
        ({"CameraDefaults": {"CaptureSettings": [{"FOV_Degrees": 180}]}}, "FOV_Degrees"),
    ],
)
def test_settings_beyond_the_limits_are_refused_by_name(start, settings, words):
    with pytest.raises(InputError, match=words):
        start(settings=settings)
