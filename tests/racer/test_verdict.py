"""On a simulator, its word decides which gates count, who is disqualified and when a race ends."""

import asyncio
import json
import socket
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import cli
from hjb_racer import Mock, doctor
from offline.mock import race as mock_race
from offline.mock.dispatch import dispatch
from offline.mock.quirks import Quirk
from offline.rehearsal.preparation import prepare
from policies.state import at_rest
from racer.adrl.status import GateTally
from racer.adrl.wire import Address, Connection
from racer.link import Reading
from racer.race import RaceOptions, race
from racer.referee import Referee
from tracks.base.errors import RacerError
from tracks.courses import pack
from tracks.files import save_track
from tracks.track import Gate, Start, Track


def wait_until(condition):
    give_up = time.monotonic() + 90
    while not condition() and time.monotonic() < give_up:
        time.sleep(0.005)
    assert condition()


def is_airborne(world):
    return world.race and world.race.running and not world.vehicle("").get("landed")


def pad_of(result):
    return pd.read_csv(result["record"], comment="#").loc[0, ["x", "y"]].tolist()


@pytest.mark.filterwarnings("error")
def test_one_reset_keeps_swapped_pads_and_every_race_of_ours_has_the_usual_one(
    lockstep, connect, sprint, tmp_path
):
    address, world = lockstep(sprint, quirks=frozenset({Quirk.FINISH_TELEPORT}))
    results = race(address, sprint, RaceOptions(races=3, out=tmp_path))["results"]
    assert [pad_of(result) for result in results] == [[0, 0]] * 3
    for x in (-1.5, 0):
        connect(address).call("simResetRace")
        assert world.sim.courses.rows["pad"][0, 0] == pytest.approx(x)


def test_a_disqualified_drone_has_not_finished(sprint, tmp_path, monkeypatch):
    judge = mock_race.Race.frame

    def judge_harshly(self, reading):
        self.disqualified[0] |= reading.time_s > 0.5
        return judge(self, reading)

    monkeypatch.setattr(mock_race.Race, "frame", judge_harshly)
    monkeypatch.setattr("tracks.base.progress.show_remarks", lambda: None)
    monkeypatch.chdir(tmp_path)
    save_track(sprint, tmp_path / "t.json")
    words = ["race", "--lockstep", "--policy", "lookahead", "--track", "t.json", "--json"]
    done = CliRunner().invoke(cli.cli, words)
    result = json.loads(done.stdout)
    assert (done.exit_code, result["ending"]) == (1, "disqualified")
    assert (result["disqualified"], result["finished"], result["clean"]) == (True, False, False)


def test_whoever_touches_a_parked_drone_is_out_even_after_finishing(lockstep, sprint):
    _, world = lockstep(sprint)
    first = Reading(0.0, at_rest(np.array([[0, 0, 0], [-1.5, 0, 0]])), np.zeros(2, bool))
    heat = mock_race.Race(world.sim.courses, first, 1, None, frozenset())
    heat.referee.scores["next_gate"][0] = 2
    heat.frame(first)
    heat.frame(
        first._replace(time_s=9.0, states=at_rest(np.array([[-1.5, 0, -0.2], [-1.5, 0, 0]])))
    )
    assert heat.disqualified[0]


def test_with_false_poses_the_simulators_count_stands_and_we_say_so(lockstep, tmp_path):
    wide_apart = Track("t", Start((0, 0, 0), 90), (Gate((0, 15, -5)), Gate((0, 35, -5))))
    address, world = lockstep(wide_apart, quirks=frozenset({Quirk.WITHHELD_POSES}))
    with pytest.warns(
        UserWarning, match="did not count 2 of the gates|is assumed|Assuming"
    ) as notes:
        result = race(address, None, RaceOptions(out=tmp_path))
    assert any("did not count 2 of the gates" in str(note.message) for note in notes)
    assert (result["ending"], result["gates_passed"], result["time_s"]) == ("unconfirmed", 0, None)
    assert world.race.referee.scores["passed"][0] == 0


class Answers:
    """Stands for the poll of `simGetLastGatePassed`."""

    clock = time

    def __init__(self):
        self.waiting = []

    def answers(self):
        waiting, self.waiting = self.waiting, []
        return waiting

    def answer_now(self):
        return None


@pytest.mark.filterwarnings("ignore:The simulator")
@pytest.mark.parametrize(
    ("said", "passed", "missed"),
    [
        ([65535, 0, 1, 2], 3, 0),
        ([65535, 0, None, 2], 3, 0),  # No answer came between two gates.
        ([65535, 0, 0, 2], 2, 1),  # It denied the second, which we crossed.
        ([65535, 0, 1, 1], 2, 0),
        ([2, 2, 2, 2], 0, 0),  # It speaks of the race before.
    ],
)
def test_a_gate_that_the_simulator_skips_counts_only_if_it_had_no_chance_to_name_it(
    said, passed, missed
):
    courses = pack([Track("", Start((0, 0, 0)), tuple(Gate((0, y, 0)) for y in (5, 15, 25)))])
    readings = [
        Reading(float(t), at_rest(np.array([[0, 10 * t, 0]])), np.array([False])) for t in range(4)
    ]
    poll = Answers()
    tally = GateTally(poll, [0, 1, 2], courses, readings[0])
    referee = Referee(courses, readings[0])
    for reading, number in zip(readings, said, strict=True):
        poll.waiting = [] if number is None else [(reading.time_s, number)]
        tally.update(reading)
        referee.judge(reading)
    [score] = tally.verdict(referee.scores)
    assert (score["passed"], score["missed"]) == (passed, missed)


def test_a_race_that_the_simulator_ends_is_over(lockstep, sprint, tmp_path, monkeypatch):
    monkeypatch.setattr(mock_race, "TIME_LIMIT_S", 1.6)
    result = race(lockstep(sprint)[0], sprint, RaceOptions(out=tmp_path))
    assert (result["ending"], result["gates_passed"]) == ("ended-by-simulator", 1)


def test_a_build_without_the_race_calls_is_raced_by_our_geometry(lockstep, sprint, tmp_path):
    address, _ = lockstep(sprint, quirks=frozenset({Quirk.NO_RACE_STATUS}))
    with pytest.warns(UserWarning, match="our own geometry counts"):
        assert race(address, sprint, RaceOptions(out=tmp_path))["clean"]
    with pytest.raises(RacerError, match="Leave out --join"):
        race(address, sprint, RaceOptions(join=True, out=tmp_path))


@pytest.mark.filterwarnings("ignore:This build lacks")
def test_without_those_calls_a_finish_that_ends_the_race_at_once_counts(lockstep, sprint, tmp_path):
    quirks = frozenset({Quirk.NO_RACE_STATUS, Quirk.FINISH_TELEPORT})
    address, _ = lockstep(sprint, quirks=quirks)
    assert race(address, sprint, RaceOptions(races=4, out=tmp_path))["complete"] == 4


@pytest.mark.parametrize("policies", [("pd", "lookahead"), ("spline-all", "spline")])
def test_of_two_clients_on_one_vehicle_at_most_one_goes_on(serve, soccer, tmp_path, policies):
    address, _ = serve(soccer)
    options = {"time_limit": 3, "out": tmp_path}
    pool = ThreadPoolExecutor()
    joiner = pool.submit(race, address, soccer, RaceOptions(policies[0], join=True, **options))
    wait_until(lambda: joiner.done() or is_waiting_for_a_start())
    host = pool.submit(race, address, soccer, RaceOptions(policies[1], **options))
    assert any("Another client" in str(client.exception(90)) for client in (joiner, host))


def is_waiting_for_a_start():
    stacks = map(traceback.extract_stack, sys._current_frames().values())
    return any(frame.name == "wait_for_start" for stack in stacks for frame in stack)


def test_a_level_that_is_there_is_not_loaded_again(lockstep, soccer, tmp_path):
    address, world = lockstep(soccer)
    loaded_at = world.loaded_at
    race(address, "soccer_field_easy", RaceOptions(time_limit=1, out=tmp_path))
    assert world.loaded_at == loaded_at


def test_a_finish_at_the_first_gate_is_not_a_lap(lockstep, connect, soccer, tmp_path):
    address, _ = lockstep(soccer, quirks=frozenset({Quirk.BAD_RELOAD}))
    for _ in range(2):
        connect(address).call("simLoadLevel", soccer.name)
    with pytest.warns(UserWarning, match="The result follows the simulator"):
        result = race(address, soccer, RaceOptions(out=tmp_path))
    assert (result["gates_passed"], result["gates_missed"], result["clean"]) == (1, 11, False)


def test_wall_time_stands_beside_the_lap(serve, sprint, tmp_path):
    began = time.perf_counter()
    dash = replace(sprint, gates=(Gate((0, 2.5, -0.2)),))
    result = race(serve(dash, clock_speed=0.8)[0], dash, RaceOptions(out=tmp_path))
    assert 1.2 * result["time_s"] < result["wall_time_s"] < time.perf_counter() - began


def test_the_least_clearance_stands_beside_the_lap(lockstep, sprint, tmp_path):
    result = race(lockstep(sprint)[0], sprint, RaceOptions(out=tmp_path))
    steps = pd.read_csv(result["record"], comment="#")
    off_centre = [
        abs(np.interp(y, steps["y"].cummax(), axis))
        for y in (5, 12)
        for axis in (steps["x"], steps["z"] + 1)
    ]
    assert result["min_clearance_m"] == pytest.approx(0.5 - max(off_centre), abs=0.06)


async def rival(world, begins=lambda: True):
    """Another client, which streams commands to drone_1."""
    while not begins():
        await asyncio.sleep(0.01)
    await dispatch(world, "enableApiControl", [True, "drone_1"])
    hover = [0, 0, 0, 0.6, 0.05, "drone_1"]
    async with asyncio.TaskGroup() as commands:
        while True:
            commands.create_task(dispatch(world, "moveByAngleRatesThrottle", hover))
            await asyncio.sleep(0.01)


def test_a_vehicle_that_another_client_flies_is_left_to_it(lockstep, sprint, tmp_path):
    address, world = lockstep(sprint)
    address.start(rival(world))
    with pytest.raises(RacerError, match="Another client is flying drone_1"):
        race(address, sprint, RaceOptions(out=tmp_path))
    assert (world.race, world.vehicle("").api_control) == (None, True)


def test_a_client_that_takes_over_in_mid_race_ends_ours(lockstep, soccer, tmp_path):
    address, world = lockstep(soccer)
    address.start(rival(world, lambda: is_airborne(world)))
    with pytest.raises(RacerError, match="Another client is flying drone_1"):
        race(address, soccer, RaceOptions("sl", out=tmp_path))


@pytest.mark.parametrize("quirks", [(), (Quirk.ONE_ARGUMENT_POSE,)])
def test_join_after_a_race_without_gates_waits_for_a_new_one(
    lockstep, connect, sprint, tmp_path, quirks
):
    address, world = lockstep(sprint, quirks=frozenset(quirks))
    host = connect(address)
    host.call("simStartRace", 1)
    address.sleep(0.1)
    assert host.call("simGetLastGatePassed", "drone_1") == 65535
    host.call("simResetRace")
    was_taken = []

    async def start_later():
        await asyncio.sleep(3)
        was_taken.append(world.vehicle("").api_control)
        await dispatch(world, "simStartRace", [1])

    address.start(start_later())
    assert race(address, sprint, RaceOptions(join=True, out=tmp_path))["clean"]
    assert was_taken == [False]


def test_walls_round_the_start_cost_a_contact_unless_the_drone_climbs_first(
    lockstep, soccer, tmp_path
):
    address, _ = lockstep(soccer, quirks=frozenset({Quirk.START_BOX, Quirk.DEAD_STOPS}))
    launch = doctor(sim=Mock(address))[-1]
    assert (launch["ok"], "--takeoff-height 1.6, which clears" in launch["finding"]) == (
        False,
        True,
    )
    options = RaceOptions("best", takeoff_height=1.6, prepare=prepare, out=tmp_path)
    result = race(address, soccer, options)
    assert (result["clean"], result["policy"]) == (True, "racing-line")
    assert result["transit_share"] > 0


def test_after_a_hit_that_stops_it_dead_the_drone_still_finishes(lockstep, sprint, tmp_path):
    class AtThePost:
        def thrust(self, view):
            offset = view.states["pos"] - (0.95, 0, -1)
            return (-8 * offset - 4 * view.states["vel"]) * (1, 0, 1) + (0, 9, -9.81)

    longer = replace(sprint, gates=(Gate((0, 12, -1)),))
    address, _ = lockstep(longer, quirks=frozenset({Quirk.DEAD_STOPS}))
    result = race(address, longer, RaceOptions(AtThePost(), out=tmp_path))
    assert (result["finished"], result["collisions"] > 0) == (True, True)
    steps = pd.read_csv(result["record"], comment="#")
    hit = steps["touched"].idxmax()
    assert steps["vy"][hit - 4] > 6
    assert abs(steps["vy"][hit + 1]) < 1


def test_a_clock_that_moves_in_windows_steps_does_no_harm(serve, sprint, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: time.perf_counter() // 0.0156 * 0.0156)
    assert (
        race(serve(sprint, clock_speed=2)[0], sprint, RaceOptions(out=tmp_path))["gates_passed"]
        == 2
    )


def test_a_host_name_is_tried_on_ipv4_alone(serve, sprint, monkeypatch):
    address, _ = serve(sprint)
    tried = []
    connect = socket.create_connection
    monkeypatch.setattr(
        socket, "create_connection", lambda to, *args: tried.append(to[0]) or connect(to, *args)
    )
    Connection(Address("localhost", address.port)).close()
    assert tried == ["127.0.0.1"]
