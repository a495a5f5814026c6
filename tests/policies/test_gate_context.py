from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from offline.envs.resets import random_attitudes
from policies.belief import Belief
from policies.catalog import load_controller
from policies.control.attitude import FREE_HEADING, attitude_commands, thrust_of_rates
from policies.drone import ADRL_DRONE
from policies.observations.gate_context import SIZE, encode, observe
from policies.state import STATE
from tracks.courses import pack
from tracks.files import load_track
from tracks.generator import random_tracks
from tracks.track import Gate, Start, Track, upright

PINNED = Path(__file__).parents[1] / "data" / "gate_context_inputs.csv"


def view_near_gates(tracks, rng):
    courses = pack(tracks)
    count = len(tracks)
    next_gate = rng.integers(courses.rows["count"], dtype=np.int32)
    states = np.zeros(count, STATE)
    states["pos"] = courses.gates["centre"][courses.rows["first"] + next_gate]
    states["pos"] += rng.normal(0, 3, (count, 3))
    states["vel"] = rng.normal(0, 5, (count, 3))
    states["quat"] = random_attitudes(rng, count, np.ones(count))
    states["rates"] = rng.normal(0, 2, (count, 3))
    return Belief(courses, ADRL_DRONE).view(states, next_gate)


def mirrored(view):
    """Swap east and west. The drone stays right-handed, so its own y axis is swapped too."""
    states, gates, courses = (array.copy() for array in view[:3])
    for table, fields in ((gates, "centre across normal down heading"), (states, "pos vel")):
        for field in fields.split():
            table[field] *= (1, -1, 1)
    gates["across"] *= -1
    courses["pad"] *= (1, -1, 1)
    states["quat"] *= (1, -1, 1, -1)
    states["rates"] *= (-1, 1, -1)
    return view._replace(states=states, gates=gates, courses=courses)


def test_the_inputs_are_those_that_the_shipped_networks_were_trained_on():
    pinned = np.loadtxt(PINNED, np.float32, delimiter=",")
    track = replace(load_track("Final_Tier_1"), floor_z=60, ceiling_z=-60)
    states = pinned[:, 1:14].copy().view(STATE).ravel()
    view = Belief(pack([track] * len(states)), ADRL_DRONE).view(states, pinned[:, 0].astype("i4"))
    np.testing.assert_allclose(observe(view), pinned[:, 14:], atol=5e-4)


def test_the_encoders_fill_exactly_the_stated_size(soccer):
    view = view_near_gates([soccer], np.random.default_rng(0))
    states, gates, courses = (array.view(np.recarray) for array in view[:3])
    inputs = np.zeros(SIZE, np.float32)
    assert encode(inputs, states[0], gates, courses[0], view.next_gate[0], view.drone) == SIZE


def test_a_mirrored_bend_gets_the_mirrored_thrust():
    view = view_near_gates(random_tracks(200), np.random.default_rng(0))
    gates = view.gates[view.next_gate]
    is_first = (view.next_gate == view.courses["first"])[:, None]
    start = np.where(is_first, view.courses["pad"], view.gates["centre"][view.next_gate - 1])
    is_bend = np.abs(np.cross(gates["centre"] - start, gates["heading"])[:, 2]) > 0.25
    assert is_bend.sum() > 150
    policy = load_controller("lookahead")
    expected = policy.thrust(view) * (1, -1, 1)
    np.testing.assert_allclose(policy.thrust(mirrored(view))[is_bend], expected[is_bend], atol=0.02)


@pytest.mark.parametrize("back_m", [0, 0.5], ids=["straight above", "where the lean cancels"])
def test_a_leg_without_a_direction_still_has_axes(back_m):
    gates = (Gate((0, 5, -2), upright(0, 1)), Gate((0, 5 - back_m, -6), upright(0, 1)))
    courses = pack([Track("stack", Start((0, 0, 0), 90), gates)])
    states = np.array([((0, 7, -3), (0, 4, 0), (1, 0, 0, 0), (0, 0, 0))], STATE)
    inputs = observe(Belief(courses, ADRL_DRONE).view(states, np.ones(1, np.int32)))
    assert inputs[0, :3] == pytest.approx([0, 4 * 0.15, 0], abs=1e-5)


def test_the_attitude_loop_gives_back_the_rates_that_a_thrust_was_made_for(soccer):
    rng = np.random.default_rng(0)
    view = view_near_gates([soccer] * 50, rng)
    rates = view.states["rates"][:, :2] + rng.uniform(-1, 1, (50, 2))
    wanted = np.column_stack([rates, np.zeros(50), rng.uniform(0.2, 1, 50)]).astype(np.float32)
    thrust = thrust_of_rates(view.states, wanted[:, :3].copy(), wanted[:, 3].copy(), view.drone)
    commands = attitude_commands(view.states, thrust, FREE_HEADING, view.drone)
    np.testing.assert_allclose(commands, wanted, atol=2e-3)
