"""Trained networks depend on the value and the place of each input of `gate_sequence`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hjb_racer
from policies.belief import Belief
from policies.drone import ADRL_DRONE
from policies.observations.axes import heading_axes
from policies.observations.catalog import AGENT_OBSERVATIONS
from policies.observations.gate_sequence import SIZE, encode, observe
from policies.state import STATE, at_rest
from tracks.circuits import random_circuits
from tracks.courses import pack
from tracks.files import load_track
from tracks.generator import random_tracks
from tracks.track import Gate, Start, Track

PINNED = np.loadtxt(
    Path(__file__).parents[1] / "data" / "gate_sequence_inputs.csv", np.float32, delimiter=","
)


def pinned_view():
    track = replace(load_track("Final_Tier_1"), floor_z=60, ceiling_z=-60)
    states = PINNED[:, 1:14].copy().view(STATE).ravel()
    belief = Belief(pack([track] * len(states)), ADRL_DRONE)
    return belief.view(states, PINNED[:, 0].astype(np.int32))


def test_the_inputs_are_those_that_released_networks_were_trained_on():
    np.testing.assert_allclose(observe(pinned_view()), PINNED[:, 14:], atol=2e-4)


def test_the_encoders_fill_exactly_the_stated_size():
    view = pinned_view()
    states, gates, courses = (array.view(np.recarray) for array in view[:3])
    inputs = np.zeros(SIZE, np.float32)
    axes = heading_axes(gates[0])
    assert encode(inputs, axes, states[0], gates, courses[0], view.next_gate[0], view.drone) == SIZE


@pytest.mark.parametrize("count", [1, 7, 33, 500])
def test_drones_side_by_side_get_the_inputs_that_each_would_get_alone(count):
    rng = np.random.default_rng(count)
    courses = pack(random_tracks(6) + random_circuits(6)).take(rng.integers(12, size=count))
    behind = rng.integers(courses.rows["count"], dtype=np.int32)
    near = courses.rows["first"] + rng.integers(courses.rows["count"])
    near = np.where(rng.random(count) < 0.5, courses.rows["first"] + behind, near)
    states = at_rest(courses.gates["centre"][near] + rng.normal(0, 2, (count, 3)))
    states["vel"] = rng.normal(0, 6, (count, 3))
    view = Belief(courses, ADRL_DRONE).view(states, behind)

    records, gates, rows = (array.view(np.recarray) for array in view[:3])
    expected = np.zeros((count, SIZE), np.float32)
    for i, index in enumerate(view.next_gate):  # This is plain Python, one drone at a time.
        encode(
            expected[i], heading_axes(gates[index]), records[i], gates, rows[i], index, view.drone
        )
    np.testing.assert_allclose(observe(view), expected, atol=2e-3)


def test_the_body_observation_adds_the_nose_the_right_side_and_the_rates():
    states = at_rest(np.zeros((1, 3)), np.pi / 2)  # It faces east, the way that the gate is flown.
    states["rates"] = (4, 8, -4)
    view = Belief(pack([Track("one", Start((0, 0, 0)), [Gate((0, 5, 0))])]), ADRL_DRONE).view(
        states, np.zeros(1, np.int32)
    )
    inputs = hjb_racer.observe(view, "gate_sequence_body")
    np.testing.assert_array_equal(inputs[:, :SIZE], hjb_racer.observe(view))
    np.testing.assert_allclose(inputs[0, SIZE:], [0, 1, 0, -1, 0, 0, 1, 2, -1], atol=1e-6)


@pytest.mark.parametrize("kind", ["next_gate", *AGENT_OBSERVATIONS])
def test_the_manual_describes_every_input_once(kind):
    page = (Path(__file__).parents[2] / "docs" / "observations.md").read_text("utf-8")
    section = page.split(f"## `{kind}`")[1].split("## ")[0]
    spans = re.findall(r"^\| (\d+)\W?(\d*) \|", section, re.MULTILINE)
    places = [place for first, last in spans for place in range(int(first), int(last or first) + 1)]
    assert places == list(range(hjb_racer.observe(pinned_view(), kind).shape[1]))
