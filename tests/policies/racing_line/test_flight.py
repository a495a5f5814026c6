import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from offline.sim.conditions import NOMINAL
from offline.sim.link import LocalLink
from offline.sim.races import run_races
from policies.control.supervisor import Aids
from policies.drone import Drone
from policies.racing_line import controller as controller_module
from policies.racing_line.controller import RacingLine
from racer.loop import fly
from tracks.courses import pack
from tracks.files import load_track
from tracks.track import Gate, Start, Track


def link_to(track, count=1):
    courses = pack([track]).take(np.zeros(count, int))
    return LocalLink(courses, np.random.default_rng(0))


def shove(link, steps, velocities):
    def watch(step):
        drones = np.flatnonzero(steps == link.steps[0])
        link.sim.set("vel", link.sim.get("vel", drones) + velocities[drones], drones)

    return watch


def test_it_estimates_thrust_drag_and_wind_that_it_was_not_told_of(soccer):
    controller = RacingLine()
    actual = Drone(thrust_scale=0.92, drag_scale=1.3, wind=(2, -1, 0))
    assert run_races(controller, [soccer], 1, drone=actual, conditions=NOMINAL).clean.all()
    thrust, drag, north, east = controller._flight._estimates["mean"][0, :4]
    assert thrust == pytest.approx(-0.08, abs=0.02)
    assert drag == pytest.approx(0.3, abs=0.1)
    assert (north, east) == pytest.approx((2, -1), abs=0.5)


def test_on_a_long_straight_the_nose_turns_to_where_drag_is_least():
    straight = Track("straight", Start((0, 0, 0), 90), [Gate((0, 250, -3))])
    states = []
    fly(link_to(straight), RacingLine(), watch=lambda step: states.append(step.reading.states[0]))
    cruise = np.array(states[-200:])
    airflow = Rotation.from_quat(cruise["quat"], scalar_first=True).inv().apply(cruise["vel"])
    off_nose_deg = np.degrees(np.arctan2(airflow[:, 1], airflow[:, 0])) % 90
    assert np.abs(off_nose_deg - 45).mean() < 10


def test_after_a_hard_shove_it_plans_again_and_finishes_without_recovery(soccer):
    rng = np.random.default_rng(2)
    velocities = rng.normal(size=(16, 3))
    velocities *= 7 / np.linalg.norm(velocities, axis=1, keepdims=True)
    steps = rng.integers(40, 350, 16)
    complete = []
    for replans in (True, False):
        link = link_to(soccer, 16)
        watch = shove(link, steps, velocities)
        results = fly(link, RacingLine(replans=replans), aids=Aids.TRANSIT, watch=watch)
        complete.append(results.complete.sum())
        assert results.shares()["policy_share"] == 1
    assert complete[0] == 16 > complete[1]


def test_in_real_time_the_loop_goes_on_while_the_planner_works(soccer, monkeypatch):
    plan = controller_module._sampled_way_back
    may_plan = threading.Event()
    asked_at = []

    def held_up(*args):
        asked_at.append(int(link.steps[0]))
        assert may_plan.wait(60)
        return plan(*args)

    class RealTime(LocalLink):
        def read(self):
            return super().read()._replace(wall_s=0.0)

        def wait(self):
            if self.steps[0] == 110:
                may_plan.set()
            if may_plan.is_set():
                controller_module._PLANNING_THREAD.submit(int).result()
            return super().wait()

    monkeypatch.setattr(controller_module, "_sampled_way_back", held_up)
    link = RealTime(pack([soccer]), np.random.default_rng(0))
    watch = shove(link, np.array([100]), np.array([[0, 0, -6]]))
    assert fly(link, RacingLine(), aids=Aids.TRANSIT, watch=watch).complete.all()
    assert asked_at[0] <= 111


def test_each_pad_gets_its_own_line_which_passes_the_parked_drone(soccer):
    north, east, down = soccer.start.position
    other = replace(soccer, start=replace(soccer.start, position=(-north, east, down)))
    positions = []

    def watch(step):
        positions.append(step.reading.states["pos"])

    assert run_races(RacingLine(), [soccer, other], 1, watch=watch).clean.all()
    parked = [other.start.position, soccer.start.position]
    assert np.linalg.norm(np.array(positions) - parked, axis=2).min() > 0.7


def test_it_needs_neither_torch_nor_casadi():
    script = """
import sys
sys.modules["torch"] = sys.modules["casadi"] = None
import hjb_racer
print(hjb_racer.evaluate("racing-line", races=2)["clean"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "2\n", done.stderr


def test_after_a_finish_in_a_dive_it_pulls_out_before_it_stops():
    touched = []
    link = link_to(load_track("Split_S"), 5)
    fly(link, RacingLine(), stop=True, watch=lambda step: touched.append(step.reading.touched))
    assert not np.any(touched)
    assert np.abs(link.sim.get("vel")).max() < 0.3
