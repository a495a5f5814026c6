"""The mock says what a script's `join` would hide."""

import math
from contextlib import suppress

import pytest

import hjb_racer
from racer.adrl.wire import RefusedError

CLIMB = ("moveByAngleRatesThrottle", 0, 0, 0, 1, 0.05)


def attempt(adrl, *call):
    with suppress(RefusedError):
        adrl.call(*call)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (("fly",), "refused 'fly': the mock has no such call"),
        (("moveByManual",), "refused moveByManual: the mock has no remote control"),
        (("hover",), "takes 1 arguments, not 0"),
        (("armDisarm", 1, ""), "argument 1 on the wire is wrong: Expected `bool`, got `int`"),
        (("hover", "Drone1"), "no vehicle is named 'Drone1'. The settings have drone_1, drone_2"),
        (("simGetImage", "nose", 0, ""), "drone_1 has no camera 'nose', only fpv_cam"),
        ((*CLIMB, "drone_2"), "not move drone_2: it is not under API control"),
        (("moveByVelocity", math.nan, 0, 0, 1, 0, {}, ""), "its numbers are NaN"),
        (("moveToZ", -2, 10, 9, {}, -1, 1, ""), "2.0 m is shorter than the look-ahead of 6.0 m"),
        (("simGetObjectPose", "Gate0", False), "'Gate0'. The level has Gate00 to Gate01"),
        (("simGetObjectScale", "Gate0"), "No object matches 'Gate0'"),
        (("simListSceneObjects", "gate.*"), "No object matches 'gate.*'"),
        (("simGetLastGatePassed", ""), "No racer is named ''"),
        (("simLoadLevel", "ZhangJiaJie_Medium"), "stays on sprint. It has Final_Tier_1, "),
        (("moveToPosition", 1e200, 0, 0, 1, 9, 0, {}, -1, 1, ""), "beyond ±10000 m"),
    ],
)
def test_each_kind_of_mistake_gets_one_line(adrl, call, words):
    for _ in range(2):
        attempt(adrl, *call)
    [note] = adrl.notes
    assert words in note


def test_a_clients_log_message_is_logged_and_is_no_mistake(adrl, remarks):
    adrl.call("simPrintLogMessage", "Lap: ", "3", 0)
    assert (adrl.notes, remarks.messages) == ([], ["A client logs: Lap: 3"])


def test_land_says_when_it_ends_in_a_climb(adrl):
    adrl.call("moveByVelocity", 0, 0, -5, 2, 0, {}, "")
    assert adrl.call("land", 10, "")
    assert "in mid-air" in adrl.notes[0]


def test_a_call_that_hangs_on_a_pause_is_explained_and_a_stepped_one_is_not(adrl):
    adrl.call("simPause", True)
    adrl.send(*CLIMB, "")
    adrl.call("simContinueForTime", 0.2)
    adrl.wait(6)
    assert adrl.notes == []
    adrl.send(*CLIMB, "")
    adrl.wait(6)
    assert "paused" in adrl.notes[0]


def test_a_stalled_server_is_explained(start):
    adrl = start(quirks="hanging-reset")
    for _ in range(7):
        adrl.send("reset")
    adrl.wait(6)
    assert "stalling" in adrl.notes[0]


def test_a_failing_callback_costs_no_reply_and_fails_the_block(sprint, connect):
    answers = []

    def script():
        with hjb_racer.mock(sprint, on_note=pytest.fail) as sim:
            client = connect(sim.endpoint)
            attempt(client, "fly")
            answers.append(client.call("ping"))

    with pytest.raises(pytest.fail.Exception, match="no such call"):
        script()
    assert answers == [True]


def test_a_disarmed_drone_is_said_to_be_so(adrl):
    adrl.call("armDisarm", False, "")
    adrl.call(*CLIMB, "")
    assert adrl.notes == ["A command does not move drone_1: it is disarmed. Call arm first."]


def test_notes_are_few_short_and_inert_and_a_flood_hides_no_other_topic(adrl):
    for number in range(100):
        attempt(adrl, f"{number}\x1b[2J\n" * 1000)
        adrl.call("simGetObjectScale", f"{number}\x1b[2J\n" * 1000)
    adrl.call("simLoadLevel", "Mars")
    assert len(adrl.notes) == 2 * 21 + 1
    assert all(len(note) <= 400 and note.isprintable() for note in adrl.notes)
    assert "The mock says no more about refused calls." in adrl.notes
    assert "'Mars'" in adrl.notes[-1]


@pytest.mark.parametrize("policy", ["lookahead", "spline"])
def test_our_own_client_causes_no_note(sprint, tmp_path, policy):
    with hjb_racer.mock(sprint, lockstep=True) as sim:
        result = hjb_racer.race(policy=policy, track=sprint, sim=sim, out=tmp_path)
    assert (result["finished"], sim.notes) == (True, [])
