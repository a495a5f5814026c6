"""An exported network gives our actions elsewhere, and docs/export.md is enough to fly it."""

import json
from pathlib import Path

import cv2
import msgspec
import numpy as np
import onnx
import onnxruntime
import pytest

import hjb_racer as api
from policies.catalog import SHIPPED
from policies.checkpoint import load_checkpoint
from policies.control.attitude import FREE_HEADING, attitude_commands
from tracks.base import extras

ROOT = Path(__file__).parents[1]
EXAMPLE = f"{ROOT / 'examples' / 'onnx_policy.py'}:OnnxPolicy"
NETWORKS = [
    ("hjb-rl", "next_gate", 6),
    (ROOT / "tests" / "data" / "v1" / "lookahead.npz", "gate_sequence", 88),
    ("lookahead", "gate_context", 144),
]


@pytest.mark.parametrize(("policy", "observation", "size"), NETWORKS)
def test_other_runtimes_give_our_actions_for_any_batch(tmp_path, policy, observation, size):
    result = api.export(policy, tmp_path / "policy.onnx")
    assert (result["observation"], result["observation_size"]) == (observation, size)
    onnx.checker.check_model(result["file"], full_check=True)
    session = onnxruntime.InferenceSession(result["file"])
    opencv = cv2.dnn.readNetFromONNX(result["file"])
    for batch in (1, 3, 1000):
        inputs = np.random.default_rng(batch).normal(size=(batch, size)).astype(np.float32)
        ours = api.load_policy(policy).controller.actions(inputs)
        opencv.setInput(inputs)
        for theirs in (*session.run(["action"], {"observation": inputs}), opencv.forward()):
            np.testing.assert_allclose(theirs, ours, rtol=1e-4, atol=1e-4)


def test_the_metadata_tell_the_checkpoints_own_drone_and_origin(tmp_path):
    shipped = load_checkpoint(SHIPPED["lookahead-Soccer_Field_Easy"])
    drone = api.Drone(mass=2, thrust_to_weight=3)
    header = msgspec.structs.replace(shipped.header, drone=drone, seed=17)
    doubles = {name: array.astype(float) for name, array in shipped.arrays.items()}
    shipped._replace(header=header, arrays=doubles).save(tmp_path / "mine.npz")
    result = api.export(api.load_policy(tmp_path / "mine.npz"), tmp_path / "mine.onnx")

    metadata = onnxruntime.InferenceSession(result["file"]).get_modelmeta().custom_metadata_map
    assert {*metadata, "file"} == set(json.loads(json.dumps(result)))
    assert float(metadata["max_thrust_n"]) == pytest.approx(3 * 2 * 9.80665)
    assert json.loads(metadata["drone"])["mass"] == 2
    expected = {
        "policy": "mine.npz",
        "action_axes": "leg",
        "decision_period_s": "0.042",
        "tuned_to": "Soccer_Field_Easy",
        "seed": "17",
        "commit": header.commit,
    }
    assert metadata.items() >= expected.items()
    page = (ROOT / "docs" / "export.md").read_text("utf-8")
    assert [key for key in result if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    "policy", ["best", "hjb", "pd", "bang-bang", "racing-line", "cautious", "spline", EXAMPLE]
)
def test_what_is_no_network_is_refused(tmp_path, policy):
    with pytest.raises(api.InputError, match=r"^[^\n]* network, .*such as lookahead|^best is a"):
        api.export(policy, tmp_path / "policy.onnx")
    assert not list(tmp_path.iterdir())


def test_a_file_is_never_overwritten(tmp_path):
    path = tmp_path / "policy.onnx"
    path.write_text("mine")
    with pytest.raises(api.InputError, match="it exists"):
        api.export("sl", path)
    assert path.read_text() == "mine"


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(api.RacerError, match=r"needs onnx.*\[export\]"):
        api.export("sl", tmp_path / "policy.onnx")


def test_the_command_prints_for_people_or_for_scripts(hjb_racer):
    assert hjb_racer("export", "sl", "--out", "a.onnx").stdout.startswith("Wrote sl to a.onnx\n")
    result = json.loads(hjb_racer("export", "sl", "--out", "b.onnx", "--json").stdout)
    assert (result["file"], result["action_axes"]) == ("b.onnx", "heading")


@pytest.mark.parametrize("track", ["Soccer_Field_Easy", "Split_S"])
def test_the_example_laps_as_the_named_policy_does(track):
    theirs, ours = api.evaluate([EXAMPLE, "lookahead"], track, races=20)
    assert theirs["complete"] == ours["complete"] == 20
    assert theirs["time_s_mean"] == pytest.approx(ours["time_s_mean"], abs=0.01)


@pytest.mark.parametrize("policy", [policy for policy, _, _ in NETWORKS])
def test_the_examples_equations_give_our_commands_on_any_gates(policy):
    example = api.load_policy(EXAMPLE).policy_class(policy)
    network = api.load_policy(policy)
    errors = []

    class Comparer:
        def command(self, view):
            theirs = example.command(view)
            ours = attitude_commands(view.states, network.thrust(view), FREE_HEADING, view.drone)
            errors.append(np.abs(np.column_stack([theirs.rates, theirs.throttle]) - ours).max())
            return theirs

    flat = api.Gate((0, 6, -4), orientation_wxyz=(1, -1, 0, 0))
    over_the_pad = api.Track("flat", api.Start((0, 6, 0)), [flat, api.Gate((0, 12, -6))])
    api.evaluate(Comparer(), over_the_pad, races=1, random_tracks=20, time_limit=10)
    assert max(errors) < 0.01
