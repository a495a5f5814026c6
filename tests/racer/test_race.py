"""The client against the mock."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from policies.firmware import STOCK_RATE_GAINS
from racer.adrl.client import Client
from racer.adrl.level import line_up, open_level
from racer.adrl.scene import Scene
from racer.adrl.wire import Address
from racer.race import RaceOptions, race
from tracks.base.errors import InputError, RacerError


def test_the_record_holds_the_track_every_step_and_the_result(lockstep, sprint, tmp_path):
    named = replace(sprint, name="a,=1+1 é")
    address, world = lockstep(named)
    result = race(address, named, RaceOptions(out=tmp_path))
    assert result["clean"]
    assert world.race.last_gates[0] == 1

    [path] = tmp_path.iterdir()
    first, *_, last = path.read_text().splitlines()
    assert json.loads(first[1:])["track"]["name"] == named.name
    assert ",=" not in first
    assert json.loads(last[1:])["result"].items() <= result.items()
    steps = pd.read_csv(path, comment="#")
    assert np.interp(12, steps["y"].cummax(), steps["t"]) == pytest.approx(
        result["time_s"], abs=2e-3
    )
    assert np.linalg.norm(steps[["vx", "vy", "vz"]].iloc[-1]) < 0.6
    assert steps["mode"].iloc[[0, -1]].tolist() == ["policy", "stop"]


def test_a_contact_is_noticed_though_the_pads_is_not(lockstep, sprint):
    low_ceiling = replace(sprint, ceiling_z=-1.3)
    with closing(Client(lockstep(low_ceiling)[0])) as client:
        link = line_up(client, open_level(client, low_ceiling))
        link.start(STOCK_RATE_GAINS)
        resting = [link.send(np.array([[0, 0, 0, 0.3]])) or link.wait() for _ in range(10)]
        climbing = [link.send(np.array([[0, 0, 0, 1.0]])) or link.wait() for _ in range(40)]
    assert not any(reading.touched for reading in resting)
    first = next(reading for reading in climbing if reading.touched)
    assert first.states["pos"][0, 2] == pytest.approx(-1, abs=0.2)


def surveyed(address, wanted, **options):
    with closing(Client(address, **options)) as client:
        return line_up(client, open_level(client, wanted)).track


def test_gates_come_from_the_simulator_in_order_and_with_their_sizes(lockstep, soccer):
    larger = replace(soccer, gates=tuple(replace(g, width=3.2, height=2.0) for g in soccer.gates))
    seen = surveyed(lockstep(larger)[0], None)
    assert (seen.name, seen.floor_z) == ("Soccer_Field_Easy", pytest.approx(3.2))
    for ours, theirs in zip(seen.gates, larger.gates, strict=True):
        assert ours.position == pytest.approx(theirs.position)
        assert (ours.width, ours.height) == pytest.approx((3.2, 2.0))


def test_on_an_unknown_level_course_the_client_assumes_ground_and_says_so(lockstep, sprint):
    with pytest.warns(UserWarning, match="Assuming ground"):
        assert surveyed(lockstep(sprint)[0], None).floor_z == pytest.approx(0.48)


def test_a_track_file_whose_floor_is_over_the_simulators_gates_is_refused(lockstep, sprint, soccer):
    with pytest.raises(InputError, match="not those of sprint"):
        surveyed(lockstep(soccer)[0], sprint)


def test_a_level_that_is_still_loading_is_read_whole(lockstep, soccer, monkeypatch):
    counts = iter([3, 3, 8])
    listed = Scene.gate_names
    monkeypatch.setattr(
        Scene, "gate_names", lambda self: dict(list(listed(self).items())[: next(counts, 12)])
    )
    assert len(surveyed(lockstep(soccer)[0], None).gates) == 12


def test_a_port_alone_is_no_address():
    with pytest.raises(InputError, match="not an address"):
        Address.parse("41451")


def test_a_named_level_is_loaded(lockstep, sprint):
    assert len(surveyed(lockstep(sprint)[0], "qualifier_tier_1").gates) == 20


def test_an_unknown_level_or_vehicle_is_named(lockstep, sprint):
    address, _ = lockstep(sprint)
    with pytest.raises(RacerError, match=r"no vehicle 'quad'.*settings\.json"):
        surveyed(address, sprint, vehicle="quad")
    with pytest.raises(InputError, match="no level 'Socer_Field'"):
        surveyed(address, "Socer_Field")
