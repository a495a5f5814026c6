"""The official clients drive our mock, and our requests equal theirs."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from offline.mock import server
from offline.mock.left_out import LEFT_OUT
from offline.mock.settings import SensorSettings, SensorType, stock_settings
from offline.rehearsal.preparation import prepare
from policies.controller import Route
from policies.firmware import STOCK_RATE_GAINS
from racer.adrl.client import Client
from racer.adrl.level import line_up, open_level
from racer.race import RaceOptions, race

PYTHON = Path(__file__).parents[2] / ".venv-official" / "bin" / "python"
pytestmark = pytest.mark.skipif(
    not PYTHON.exists(), reason="`make test` builds .venv-official, given Python 3.11"
)


def command(name, address):
    return [PYTHON, Path(__file__).with_name("scripts.py"), name, str(address.port)]


def official(name, address):
    return json.loads(subprocess.check_output(command(name, address), timeout=120).splitlines()[-1])


@pytest.fixture
def requests(monkeypatch):
    """Every request that a mock receives."""
    seen, dispatch = [], server.dispatch

    def spy(world, method, args):
        seen.append((method, args))
        return dispatch(world, method, args)

    monkeypatch.setattr(server, "dispatch", spy)
    return seen


def test_the_official_opponent_passes_every_gate_of_soccer_field(serve, soccer):
    notes = []
    address, world = serve(soccer, clock_speed=20, on_note=notes.append)
    assert official("opponent", address) == 11
    assert (world.race.referee.scores["passed"][1], notes) == (12, [])


def test_every_method_of_the_official_client_is_served_or_listed_as_left_out(serve, soccer):
    settings = stock_settings()
    for kind in (SensorType.DISTANCE, SensorType.LIDAR):
        settings.default_sensors[kind.name] = SensorSettings(sensor_type=kind, enabled=True)
    errors = official("every_method", serve(soccer, clock_speed=20, settings=settings)[0])
    refused = {name.removesuffix("Async") for name, error in errors.items() if error}
    assert len(errors) > 90
    assert refused == set(LEFT_OUT), errors


def test_the_official_clients_signs_come_out_as_its_docs_say(serve, soccer):
    north, east, turn = official("signs", serve(soccer, clock_speed=20)[0])
    assert north > east > 1
    assert turn < 0


def test_we_beat_the_official_opponent_without_contact(serve, soccer, requests, tmp_path):
    address, world = serve(soccer)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("host", address), **pipes) as host:
        assert host.stdout.readline() == "loaded\n"
        ours = ThreadPoolExecutor().submit(
            race, address, None, RaceOptions("best", join=True, prepare=prepare, out=tmp_path)
        )
        # The first such request only asks whether the build has the call.
        while not (ours.done() or requests.count(("simGetLastGatePassed", ["drone_1"])) > 1):
            time.sleep(0.05)
        print(file=host.stdin, flush=True)
        result = ours.result(60)
        opponent = json.loads(host.communicate("\n", 60)[0])
    assert result["clean"]
    assert result["time_s"] == pytest.approx(world.race.referee.scores["gate_s"][0], abs=0.05)
    assert opponent["disqualified"] == [False, False]
    assert opponent["height"] < soccer.start.position[2] - 0.3
    assert opponent["last_gate"] in (65535, *range(11))


def test_plain_airsim_takes_off_flies_by_rates_and_reads_images(serve, soccer):
    height, roll_rate, pitch_rate, size, png = official("plain", serve(soccer, clock_speed=10)[0])
    assert height == pytest.approx(1.75, abs=0.35)
    assert (roll_rate, pitch_rate) == pytest.approx((0.01, -0.02), abs=0.001)
    assert (size, png) == (320 * 240 * 3, "PNG")


def test_every_request_of_ours_is_what_the_official_client_sends(serve, soccer, requests):
    official("same_actions", serve(soccer, clock_speed=4)[0])
    theirs = requests.copy()
    requests.clear()
    with closing(Client(serve(soccer, clock_speed=4)[0])) as client:
        level = open_level(client, "Soccer_Field_Easy")
        for gains in ((0.12, 0.14, 0.25), STOCK_RATE_GAINS):
            link = line_up(client, level)
            link.start(gains)
            link.send(np.array([[0.5, 0.25, 1.0, 0.75]]))
            link.wait()
        link.follow({0: Route([(1, 2, -3)], 15.0, 7.5)})
        for _ in range(5):
            link.wait()
    assert [request for request in requests if request not in theirs] == []
    assert {method for method, _ in theirs} - {method for method, _ in requests} == {
        "clearTrajectory",
        "simLoadLevel",
    }
