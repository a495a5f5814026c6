import math
from dataclasses import replace

import numpy as np
import pytest

from offline.sim.simulator import Simulator
from policies.drone import ADRL_DRONE, GRAVITY, Drone
from policies.racing_line.cost import evaluate
from policies.racing_line.line import Line, no_fit_message
from policies.racing_line.margins import TIGHT
from policies.racing_line.model import Model, effort_of
from policies.state import at_rest
from racer.clearance import least_clearance_m
from racer.link import Reading
from racer.referee import Referee
from tracks.base.vectors import as_quat, as_vec, rotate, vec
from tracks.circuits import random_circuits
from tracks.courses import pack
from tracks.files import load_track
from tracks.generator import random_tracks
from tracks.track import Gate, Start, Track

UPWARD = (math.cos(math.pi / 4), -math.sin(math.pi / 4), 0, 0)


def plan(track, drone=ADRL_DRONE, margins=TIGHT):
    gates, [course], scenery = pack([track])
    return Line.plan(gates, scenery, course, drone, margins)


def refereed(track, line):
    """Have the referee judge the line's own points, which no tracker has flown."""
    readings = [
        Reading(0.02 * index, at_rest(pos[None]), np.zeros(1, bool))
        for index, pos in enumerate(line.samples["pos"])
    ]
    referee = Referee(pack([track]), readings[0])
    for reading in readings:
        referee.judge(reading)
    return referee.scores[0]


def test_a_climb_without_drag_takes_the_time_of_a_constant_acceleration():
    drone = Drone(drag_scale=0)
    line = plan(Track("up", Start((0, 0, 0)), [Gate((0, 0, -20), UPWARD)]), drone)
    acceleration = TIGHT[2] * drone.max_thrust / drone.mass - GRAVITY
    assert line.gate_times_s[-1] == pytest.approx(math.sqrt(2 * 20 / acceleration), rel=0.01)


def test_the_model_gives_the_thrust_that_the_simulator_needs(sprint):
    sim = Simulator(pack([replace(sprint, floor_z=None)]))
    state = at_rest(np.array([[50.0, 0, 0]]))
    # The drone is pitched forward by 40°, and has its nose 45° off its course.
    state["quat"] = (0.868, -0.131, -0.316, 0.360)
    state["quat"] /= np.linalg.norm(state["quat"])
    state["vel"] = (14, 0, 1)
    sim.place(sim.everyone, state)
    for _ in range(3):
        sim.send(np.array([[0, 0, 0, 0.9]], np.float32))
        sim.advance(7)
    effort = effort_of(Model.of(ADRL_DRONE), as_vec(sim.get("vel")[0]), as_vec(sim.get("acc")[0]))
    assert effort.thrust == pytest.approx(0.9 * ADRL_DRONE.max_thrust, rel=0.05)
    axis = rotate(as_quat(sim.get("quat")[0]), vec(0, 0, -1))
    np.testing.assert_allclose(effort.axis, axis, atol=0.04)


def test_the_gradient_is_the_slope_of_the_cost(soccer):
    line = plan(soccer)
    problem = line.space.problem(line.margins)
    rng = np.random.default_rng(0)
    nodes = line.curve.nodes + rng.normal(0, 0.002, line.curve.nodes.shape)
    gradient = evaluate(nodes, line.curve.legs, problem, 1e-2, 1e-2)[1]
    for step in rng.normal(0, 1e-4, (5, *nodes.shape)):
        step[0] = 0
        after, before = (
            evaluate(nodes + sign * step, line.curve.legs, problem, 1e-2, 1e-2)[0]
            for sign in (1, -1)
        )
        assert (after - before) / 2 == pytest.approx(gradient @ step.ravel(), rel=0.03)


@pytest.mark.parametrize(
    "track",
    [load_track("Final_Tier_1"), load_track("Split_S"), *random_circuits(6, 5, first=46)],
    ids=lambda track: track.name,
)
def test_a_line_passes_every_gate_and_keeps_clear_of_all_that_is_solid(track):
    line = plan(track)
    assert line.unfit_leg is None
    score = refereed(track, line)
    assert (score["passed"], score["missed"]) == (len(track.passes), 0)
    assert score["gate_s"] == pytest.approx(line.gate_times_s[-1], abs=0.01)
    racing = line.samples[line.samples["leg"] < len(track.passes)]
    path, legs = (np.ascontiguousarray(racing[field][20:]) for field in ("pos", "leg"))
    assert least_clearance_m(pack([track]), path, legs, ADRL_DRONE.radius) > 0.05


def test_a_line_keeps_to_its_corridor_and_is_slower_for_it():
    gates = [Gate((0, 20, -2), heading_deg=90), Gate((20, 20, -2), heading_deg=0)]
    corner = Track("corner", Start((0, 0, -2), 90), gates, floor_z=0)
    free, narrow = (plan(replace(corner, corridor_m=width)) for width in (4, 0.6))

    def strays_m(line):
        north, east, _ = line.samples["pos"][line.samples["leg"] < 2].T
        return np.minimum(abs(north), abs(east - 20)).max()

    assert strays_m(narrow) < 0.63 < 1.5 < strays_m(free)
    assert narrow.gate_times_s[-1] > free.gate_times_s[-1]


def test_a_revision_leaves_far_legs_alone_and_the_line_whole():
    [track] = random_tracks(1, 3, gates=60)
    line = plan(track)
    margins = line.margins.copy()
    margins["thrust_share"][20] = 0.8
    revised = line.revised(margins)
    assert revised.unfit_leg is None
    before, after = (np.diff(one.gate_times_s, prepend=0) for one in (line, revised))
    assert after[20] > before[20]
    np.testing.assert_allclose(after[40:], before[40:], atol=1e-9)


def test_the_leg_that_no_line_fits_is_named():
    # The straight leg runs along both frames, and the corridor leaves no way round them.
    gates = [Gate((0, 8, z), heading_deg=90) for z in (-2, -5)]
    track = Track("narrow", Start((0, 0, -2), 90), gates, corridor_m=0.3)
    assert (
        no_fit_message(track, plan(track).unfit_leg)
        == "No racing line fits narrow between gates 1 and 2."
    )
