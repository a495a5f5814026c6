"""The mock refuses what ADRL refuses, and answers as ADRL answers."""

import math
import re
import socket

import msgpack
import pytest

from racer.adrl.wire import RefusedError


@pytest.fixture
def adrl(start, soccer):
    return start(soccer)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (("fly", 1), "rpclib: server could not find function 'fly' with argument count 1."),
        (
            ("armDisarm", True),
            "rpclib: Function 'armDisarm' was called with an invalid number of arguments. "
            "Expected: 2, got: 1",
        ),
        (
            ("armDisarm", 1, ""),
            "rpclib: function 'armDisarm' (called with 2 arg(s)) threw an exception.",
        ),
        (("armDisarm", True, "drone_9"), "threw an exception"),
        (("armDisarm", True, None), "threw an exception"),
        (("simStartRace", 1.0), "threw an exception"),
        (("moveByAngleRatesThrottle", 0, 0, 0, "1", 1, ""), "threw an exception"),
        (("moveByAngleRatesThrottle", 0, 0, 0, True, 1, ""), "threw an exception"),
        (("simPlotPoints", [[0, 0, 0]], [1, 0, 0, 1], 1, 1, True), "threw an exception"),
        (("simListSceneObjects", "((.*)*)*x"), "repeats a group"),
        (("simListSceneObjects", ".*" * 30 + "x"), "could take too long"),
        (("simListSceneObjects", "(|)" * 40 + "x"), "could take too long"),
        (("simListSceneObjects", "(?i)gate.*"), "C++ lacks"),
        (("simSetSegmentationObjectID", "(.+)+x", 1, True), "repeats a group"),
        (("simSetCameraFov", "0", 180, ""), "argument 2"),
        (("simGetImage", "0", 8, ""), "argument 2"),
        (("moveOnPath", [{}] * 10_001, 1, 1, 0, {}, -1, 1, ""), "length <= 10000"),
        (("moveToPosition", math.nan, 0, 0, 1, 1, 0, {}, -1, 1, ""), "not finite"),
        (("moveToPosition", 9, 0, 0, 1, 1, 1, {}, -1, 1, ""), "ForwardOnly"),
        (("moveToZ", -9, 1, 1, {}, 0.1, 1, ""), "at least 0.5 m"),
        (("getImuData", "gps", ""), "no imu sensor named 'gps'"),
        (("getLidarData", "", ""), "no lidar sensor"),
    ],
)
def test_a_bad_call_gets_rpclibs_error_and_the_connection_stays_usable(adrl, call, error):
    with pytest.raises(RefusedError, match=re.escape(error)):
        adrl.call(*call)
    assert adrl.call("ping") is True


def test_bin_serves_as_text_and_an_int_as_a_float(adrl):
    assert adrl.call("moveByAngleRatesThrottle", 0, 0, 0, 1, 0, b"drone_1") is True


def test_a_motion_call_answers_when_it_ends_and_false_if_it_is_replaced(adrl):
    before = adrl.call("getMultirotorState", "")["timestamp"]
    first = adrl.send("moveByAngleRatesThrottle", 0, 0, 0, 1, 100, "")
    second = adrl.send("moveByAngleRatesThrottle", 0, 0, 0, 1, 0.2, "")
    replies = {}
    while adrl.unanswered:
        replies |= adrl.receive(1)
    state = adrl.call("getMultirotorState", "")
    assert replies == {first: False, second: True}
    assert state["timestamp"] - before >= 210e6
    assert state["kinematics_estimated"]["position"]["z_val"] == 0  # It has no API control.


def test_rates_on_the_wire_are_forward_right_down(adrl):
    adrl.call("enableApiControl", True, "")
    adrl.send("moveByAngleRatesThrottle", 0.1, -0.2, -0.3, 0.8, 100, "")
    adrl.wait(1.5)
    rates = adrl.call("simGetGroundTruthKinematics", "")["angular_velocity"]
    assert list(rates.values()) == pytest.approx([0.1, -0.2, -0.3], abs=0.01)


def test_the_last_gate_is_minus_one_before_a_race_and_65535_in_one(adrl):
    assert adrl.call("simGetLastGatePassed", "drone_1") == -1
    adrl.call("simStartRace", 1)
    adrl.wait(0.05)
    assert adrl.call("simGetLastGatePassed", "drone_1") == 65535
    assert adrl.call("simGetLastGatePassed", "") == -1


def test_a_pattern_matches_whole_names_and_an_unknown_name_gives_nan(adrl):
    assert adrl.call("simListSceneObjects", "(Gate01|drone_1)") == ["Gate01", "drone_1"]
    assert adrl.call("simListSceneObjects", "Gate") == []
    assert math.isnan(adrl.call("simGetObjectPose", "Gate99", False)["position"]["x_val"])


def test_reset_goes_to_the_spawn_point_and_drops_control_and_a_race_reset_goes_to_the_pad(adrl):
    adrl.call("enableApiControl", True, "")
    adrl.call("simResetRace")
    assert adrl.call("simGetVehiclePose", "")["position"]["x_val"] == 0.75
    adrl.call("reset")
    assert adrl.call("simGetVehiclePose", "")["position"]["x_val"] == 0
    assert adrl.call("armDisarm", True, "") is False


@pytest.mark.parametrize(
    "garbage",
    [b"\xc1", msgpack.packb([0, 1, "ping"]), b"\xc6\x7f\xff\xff\xff" + bytes(2 << 20)],
    ids=["not msgpack", "not a request", "oversized"],
)
def test_malformed_input_closes_that_connection_only(serve, connect, sprint, garbage):
    notes = []
    adrl = connect(serve(sprint, on_note=notes.append)[0])
    with socket.create_connection(adrl.address, timeout=10) as rude:
        try:
            rude.sendall(garbage)
            answer = rude.recv(100)
        except ConnectionError:
            answer = b""
    assert answer == b""
    assert "closed a connection" in notes[0]
    assert adrl.call("ping") is True
