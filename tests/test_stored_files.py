"""Files of format version 1 open whole. NumPy, json and pandas say what is in them."""

import json
from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

from policies.belief import Belief
from policies.catalog import load_controller
from policies.checkpoint import load_checkpoint
from policies.control.aids import Mode
from policies.drone import ADRL_DRONE
from policies.state import STATE
from racer.record import parse_record
from racer.report.reading import read_flights
from tracks.courses import pack
from tracks.files import load_track

V1 = Path(__file__).parent / "data" / "v1"
KINDS = {"hjb": "table", "sl": "network", "pd": "gains", "bang-bang": "switching"}


def assert_holds(ours, stored):
    """Everything in the stored JSON value is in ours, which may have gained keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(ours[key], value)
    elif isinstance(stored, list):
        for own, value in zip(ours, stored, strict=True):
            assert_holds(own, value)
    else:
        assert ours == (pytest.approx(stored, abs=1e-12) if isinstance(stored, float) else stored)


@pytest.mark.parametrize(("name", "kind"), [*KINDS.items(), ("lookahead", "network")])
def test_a_checkpoint_has_its_arrays_and_its_header(name, kind):
    with np.load(V1 / f"{name}.npz") as file:
        arrays = dict(file)
    stored = json.loads(arrays.pop("header").tobytes())
    checkpoint = load_checkpoint(V1 / f"{name}.npz")
    header = checkpoint.header
    assert (header.version, header.kind, header.drone) == (1, kind, ADRL_DRONE)
    assert_holds(msgspec.to_builtins(header), stored)
    np.testing.assert_equal(checkpoint.arrays, arrays)


@pytest.mark.parametrize("name", KINDS)
def test_a_checkpoint_gives_the_thrusts_that_it_gave(name):
    with np.load(V1 / "thrusts.npz") as file:
        stored = dict(file)
    courses = pack([load_track(V1 / "track.json")] * len(stored["states"]))
    view = Belief(courses, ADRL_DRONE).view(stored["states"], stored["next_gate"])
    thrust = load_controller(V1 / f"{name}.npz").command(view).thrust
    # The stored thrusts count the drag below 0.1 m/s, up to 1.3 mN, which AirSim leaves out.
    np.testing.assert_allclose(thrust, stored[name], atol=2e-3)


def test_a_network_that_sees_three_gates_gives_the_thrusts_of_the_race_that_it_flew():
    rows = pd.read_csv(V1 / "race.csv", comment="#").query("mode == 'policy'")[::2]
    states = rows.loc[:, "x":"r"].to_numpy(np.float32).copy().view(STATE).ravel()
    track = parse_record(V1 / "race.csv", (V1 / "race.csv").read_text()).header.track.to_track()
    view = Belief(pack([track] * len(rows)), ADRL_DRONE).view(states, rows.next_gate.to_numpy("i4"))
    thrust = load_controller(V1 / "lookahead.npz").command(view).thrust
    assert np.median(np.abs(thrust - rows.loc[:, "thrust_x":"thrust_z"]).max(axis=1)) < 0.02


def test_a_track_has_its_numbers():
    stored = json.loads((V1 / "track.json").read_text())
    assert stored.pop("version") == 1
    assert_holds(asdict(load_track(V1 / "track.json")), stored)


def test_a_record_has_its_header_its_rows_and_its_result():
    path = V1 / "race.csv"
    first, *_, last = path.read_text().splitlines()
    stored = json.loads(first.removeprefix("#"))
    record = parse_record(path, path.read_text())
    header = msgspec.to_builtins(record.header)
    assert_holds(header, {key: stored[key] for key in ("policy", "vehicle", "rate_kp", "track")})

    rows = pd.read_csv(path, comment="#")
    assert [Mode(mode).name.lower() for mode in record.modes] == rows.pop("mode").tolist()
    np.testing.assert_allclose(record.columns(*rows.columns), rows.to_numpy(), rtol=1e-12)
    assert_holds(read_flights(path)[0].result, json.loads(last.removeprefix("#"))["result"])
