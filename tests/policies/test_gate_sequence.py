"""Trained networks depend on the value and the place of each input of `gate_sequence`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from policies.belief import Belief
from policies.drone import ADRL_DRONE
from policies.observations.axes import heading_axes
from policies.observations.gate_sequence import SIZE, encode, observe
from policies.state import STATE
from tracks.courses import pack
from tracks.files import load_track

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
