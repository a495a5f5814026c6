"""Each motion command does what AirSim says that it does. The wire is forward, right, down."""

import math

import numpy as np
import pytest

from racer.adrl.structs import Vector
from racer.adrl.wire import RefusedError

FREE_YAW = (0, {"is_rate": True, "yaw_or_rate": 0})
FORWARD_ONLY = (1, {"is_rate": False, "yaw_or_rate": 0})
FOREVER = 3e38
HOVER_THROTTLE = 0.59352
"""This was measured on AirSim's own code."""


@pytest.fixture
def flying(adrl):
    """The drone hovers 30 m up, clear of the gates."""
    adrl.place((0, 0, -30))
    adrl.call("simPause", False)
    adrl.call("moveByVelocityZ", 0, 0, -30, 5, *FREE_YAW, "")
    return adrl


def test_take_off_climbs_and_land_comes_back_to_the_pad(adrl):
    adrl.call("takeoff", 20, "")
    adrl.wait(4)
    assert adrl.vector() == pytest.approx([0, 0, -1.75], abs=0.3)
    assert adrl.call("getMultirotorState", "")["landed_state"] == 1
    assert adrl.call("land", 60, "")
    assert adrl.vector() == pytest.approx([0, 0, 0], abs=0.01)
    assert adrl.call("getMultirotorState", "")["landed_state"] == 0
    assert adrl.notes == []


def test_a_velocity_is_held_and_a_moving_drone_cannot_take_off(flying):
    assert flying.call("moveByVelocity", 2, 0, 0, 6, 0, {"is_rate": False, "yaw_or_rate": 90}, "")
    assert flying.vector("linear_velocity") == pytest.approx([2, 0, 0], abs=0.1)
    assert flying.roll_pitch_yaw_deg()[2] == pytest.approx(90, abs=2)
    with pytest.raises(RefusedError, match="already moving"):
        flying.call("takeoff", 20, "")


def test_velocity_z_holds_a_height_and_forward_only_points_the_nose_ahead(flying):
    assert flying.call("moveByVelocityZ", 0, -2, -35, 8, *FORWARD_ONLY, "")
    assert flying.vector("linear_velocity") == pytest.approx([0, -2, 0], abs=0.1)
    assert flying.vector()[2] == pytest.approx(-35, abs=0.05)
    assert flying.roll_pitch_yaw_deg()[2] == pytest.approx(-90, abs=2)


@pytest.mark.parametrize(
    ("call", "end"),
    [
        (("moveToPosition", 3, -4, -35, 1, FOREVER, *FREE_YAW, -1, 1), (3, -4, -35)),
        (("moveToZ", -36, 2, FOREVER, FREE_YAW[1], -1, 1), (0, 0, -36)),
        (("goHome", FOREVER), (0, 0, 0)),
    ],
)
def test_a_command_to_a_place_ends_within_airsims_half_metre(flying, call, end):
    flying.call(*call, "")
    flying.call("hover", "")
    flying.wait(6)
    assert math.dist(flying.vector(), end) < 0.75


def test_a_path_is_flown_by_way_of_its_corner_at_the_given_speed(flying):
    path = [Vector(20, 0, -30), Vector(20, 20, -30)]
    flying.send("moveOnPath", path, 2, FOREVER, *FREE_YAW, -1, 1, "")
    positions = []
    for _ in range(25):
        flying.wait(1)
        positions.append(flying.vector())
    assert math.dist(positions[5], positions[7]) == pytest.approx(4, abs=0.2)
    assert min(math.dist(position, (20, 0, -30)) for position in positions) < 1.5
    assert math.dist(positions[-1], (20, 20, -30)) < 1


def test_a_timeout_ends_a_path_with_false(flying):
    assert flying.call("moveToZ", -90, 1, 2, FREE_YAW[1], -1, 1, "") is False
    assert -32.5 < flying.vector()[2] < -31


def test_rotations_are_in_degrees_to_the_right_and_on_the_spot(flying):
    assert flying.call("rotateToYaw", -120, FOREVER, 5, "")
    assert flying.roll_pitch_yaw_deg()[2] == pytest.approx(-120, abs=5)
    assert flying.call("rotateByYawRate", 30, 3, "")
    assert flying.vector("angular_velocity")[2] == pytest.approx(math.pi / 6, abs=0.01)
    assert flying.vector() == pytest.approx([0, 0, -30], abs=0.1)


@pytest.mark.parametrize("vertical", ["Z", "Throttle"])
@pytest.mark.parametrize("yaw", ["Yaw", "Yawrate"])
def test_roll_and_pitch_are_held_in_radians(flying, yaw, vertical):
    is_z = vertical == "Z"
    assert flying.call(
        f"moveByRollPitch{yaw}{vertical}", 0.02, -0.04, 0.1, -33 if is_z else 1, 5, ""
    )
    roll, pitch, heading = np.radians(flying.roll_pitch_yaw_deg())
    assert (roll, pitch) == pytest.approx((0.02, -0.04), abs=0.002)
    turned = heading if yaw == "Yaw" else flying.vector("angular_velocity")[2]
    assert turned == pytest.approx(0.1, abs=0.005)
    north, east, down = flying.vector("linear_velocity")
    assert min(north, east) > 0.5  # The nose and the right side are down.
    if is_z:
        assert flying.vector()[2] == pytest.approx(-33, abs=0.15)
    else:
        assert down == pytest.approx(-7.09, abs=0.15)  # This is AirSim's climb lower down.


def test_rates_are_held_at_a_height(flying):
    assert flying.call("moveByAngleRatesZ", 0.01, -0.02, 0.5, -32, 4, "")
    assert flying.vector("angular_velocity") == pytest.approx([0.01, -0.02, 0.5], abs=0.003)
    assert flying.vector()[2] == pytest.approx(-32, abs=0.15)


@pytest.mark.parametrize(
    ("rotor", "signs"), [(0, (-1, 1, 1)), (1, (1, -1, 1)), (2, (1, 1, -1)), (3, (-1, -1, -1))]
)
def test_one_stronger_rotor_lifts_its_corner(flying, rotor, signs):
    signals = HOVER_THROTTLE + 0.1 * np.eye(4)[rotor]
    assert flying.call("moveByMotorPWMs", *signals.tolist(), 0.06, "")
    # The torques of a tenth of a rotor's thrust, over the inertia, are by hand from AirSim's data.
    expected = np.multiply(signs, (9.86, 8.24, 0.383))
    assert flying.vector("angular_acceleration") == pytest.approx(expected, rel=0.08)


def test_the_firmware_takes_over_when_the_motor_command_ends(flying):
    flying.call("moveByMotorPWMs", 0, 0, 0, 0, 0.1, "")
    assert flying.vector("linear_acceleration")[2] == pytest.approx(9.81, abs=0.15)
    flying.wait(6)
    assert flying.vector("linear_velocity") == pytest.approx([0, 0, 0], abs=0.02)
    assert flying.vector()[2] == pytest.approx(-30, abs=0.3)


def test_the_nan_part_of_a_pose_stays_as_it_is(adrl):
    adrl.place((1, 2, -3), yaw=40)
    nowhere = dict.fromkeys(("x_val", "y_val", "z_val"), float("nan"))
    level = {"w_val": 1, "x_val": 0, "y_val": 0, "z_val": 0}
    unturned = dict.fromkeys(level, float("nan"))
    there = {"x_val": 4, "y_val": 5, "z_val": -6}
    adrl.call("simSetVehiclePose", {"position": there, "orientation": unturned}, True, "")
    assert adrl.roll_pitch_yaw_deg() == pytest.approx([0, 0, 40], abs=1e-3)
    adrl.call("simSetVehiclePose", {"position": nowhere, "orientation": level}, True, "")
    assert adrl.vector() == pytest.approx([4, 5, -6])
    assert adrl.roll_pitch_yaw_deg() == pytest.approx([0, 0, 0])
