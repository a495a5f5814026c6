"""The controller, the drone, the belief and the distance query can each be changed alone."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import hjb_racer
from offline.sim.conditions import NOMINAL
from offline.sim.link import LocalLink
from offline.sim.races import run_races
from offline.sim.simulator import Simulator
from policies.belief import Belief
from policies.catalog import enter, load_controller
from policies.control.attitude import rate_gains
from policies.control.supervisor import Aids
from policies.controller import Command, Controller, Route
from policies.drone import ADRL_DRONE, GRAVITY, Drone
from policies.entrant import Setup
from policies.state import at_rest
from racer.loop import fly
from tracks.base.errors import InputError
from tracks.courses import pack
from tracks.track import Gate, Start, Track

GAZER = f"{Path(__file__).parents[1] / 'examples' / 'own_controller.py'}:Gazer"
BEND = Track("bend", Start((0, 0, 0), 90), [Gate((0, 6, -1)), Gate((8, 14, -1))], floor_z=0.5)
RACER = Drone(mass=0.75, thrust_to_weight=4)


def yaw_deg(quats):
    return Rotation.from_quat(quats, scalar_first=True).as_euler("ZYX", degrees=True)[..., 0]


def test_a_controller_with_state_commands_rates_and_yaw_in_process_and_over_rpc(tmp_path):
    controller = load_controller(GAZER)
    first, again = (run_races(controller, [BEND], 20) for _ in range(2))
    assert first.clean.all()
    assert first.time_s.tolist() == again.time_s.tolist()  # It was reset in between.

    result = hjb_racer.race(GAZER, BEND, lockstep=True, out=tmp_path)
    assert (result["clean"], result["policy_share"]) == (True, 1)
    assert result["time_s"] == pytest.approx(first.time_s.mean(), rel=0.05)
    steps = pd.read_csv(result["record"], comment="#").query("mode == 'policy'")
    assert steps["cmd_r"].min() < -0.3
    assert yaw_deg(steps[["qw", "qx", "qy", "qz"]].to_numpy()[-1]) == pytest.approx(45, abs=12)


class Hover(Controller):
    def __init__(self, heading):
        self.heading = np.array(heading, np.float32)

    def command(self, view):
        thrust = -2 * view.states["vel"] - (0, 0, view.drone.weight + 1)
        return Command(thrust.astype(np.float32), self.heading)


def test_a_heading_turns_the_nose_the_short_way_and_nan_leaves_it(sprint):
    link = LocalLink(pack([sprint] * 3), np.random.default_rng(0))
    fly(link, Hover(np.radians([0, -120, np.nan])), aids=Aids.NONE, limit_s=4)
    assert yaw_deg(link.sim.states()["quat"]) == pytest.approx([0, -120, 90], abs=2)


def test_recovery_relieves_a_controller_that_commands_rates(sprint):
    class Idle:
        def command(self, view):
            return Command(rates=np.zeros((len(view.states), 3)), throttle=0)

    results = run_races(load_controller(Idle()), [sprint], 2, recovery=True)
    assert results.complete.all()
    assert results.shares()["recovery_share"] > 0.4


class Routed:
    def command(self, view):
        idle = np.flatnonzero(~view.on_route)
        through = [(0, 5, -1), (0, 14, -1)]
        route = Route(through, 10, 10, velocities=[(0, 4, 0), (0, 4, 0)])
        return Command(routes=dict.fromkeys(idle, route))


def test_a_users_controller_can_give_routes(sprint, tmp_path):
    local = run_races(load_controller(Routed()), [sprint], 1)
    result = hjb_racer.race(Routed(), sprint, lockstep=True, out=tmp_path)
    assert (local.clean[0], result["clean"]) == (True, True)
    assert result["time_s"] == pytest.approx(local.time_s[0], rel=0.1)


def test_a_route_that_leads_nowhere_ends_as_stuck(sprint):
    class Away:
        def command(self, view):
            return Command(routes={} if view.time_s else {0: Route([(0, -3, -2)], 5, 5)})

    assert run_races(load_controller(Away()), [sprint], 1).summary(0)["ending"] == "stuck"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (np.zeros((1, 3)), "a Command with"),
        (Command(rates=np.zeros((1, 3))), "a Command with"),
        (Command(thrust=np.zeros((1, 3)), throttle=[1]), "a Command with"),
        (Command(rates=np.zeros((1, 4)), throttle=[1]), r"rates .* shape \(1, 3\)"),
        (Command(rates=np.zeros((1, 3)), throttle=[np.nan]), "throttle of finite"),
        (Command(routes={0: Route([], 5, 5)}), "one or more finite waypoints"),
        (Command(routes={0: Route([(1, 1, -1)] * 2, 5, 5)}), "no two in a row"),
        (Command(routes={1: Route([(1, 1, -1)], 5, 5)}), "a drone's number"),
    ],
)
def test_a_command_that_cannot_be_flown_is_explained(sprint, command, cause):
    class Wrong:
        def command(self, view):
            return command

    with pytest.raises(InputError, match=f"Wrong.command must return .*{cause}"):
        run_races(load_controller(Wrong()), [sprint], 1)


def test_a_controller_is_told_its_drone_and_a_trained_policy_keeps_its_own():
    told = enter(GAZER).on([BEND], Setup(RACER)).controller
    assert run_races(told, [BEND], 10, drone=RACER).clean.all()
    assert (told.drone, enter("sl").on([BEND], Setup(RACER)).controller.drone) == (
        RACER,
        ADRL_DRONE,
    )


def accelerations(drone, command, ticks=60):
    sim = Simulator(pack([Track("", Start((50, 0, 0)), [Gate((99, 0, 0))])]), drone)
    sim.place(sim.everyone, at_rest(np.zeros((1, 3))))
    for _ in range(ticks):
        sim.send(np.array([command], np.float32))
        sim.advance(1)
    return sim.get("acc")[0], sim.get("ang_acc")[0]


def test_the_physics_follows_each_of_a_drones_parameters():
    climb = (0, 0, 0, 1)
    no_drag = replace(RACER, drag_scale=0)
    assert accelerations(no_drag, climb)[0][2] == pytest.approx(-3 * GRAVITY, rel=1e-3)

    # A rotor that starts three ticks late reaches 1 − 1/e of its thrust in one time constant.
    slow = replace(no_drag, rotor_lag=0.06)
    reached = (GRAVITY - accelerations(slow, climb, ticks=23)[0][2]) / (4 * GRAVITY)
    assert reached == pytest.approx(1 - 1 / math.e, abs=0.005)

    # In a saturated roll, the two left rotors give all their thrust and the right ones none.
    wide = replace(no_drag, arm=0.3, inertia=(2, 2, 4))
    torque = 0.3 * wide.max_thrust / 2
    assert accelerations(wide, (50, 0, 0, 0.5))[1][0] == pytest.approx(torque / 2, rel=1e-3)


@pytest.mark.parametrize(("radius", "is_clean"), [(0.2, True), (0.45, False)])
def test_a_drones_radius_decides_what_it_touches(radius, is_clean):
    class OffCentre:
        def thrust(self, view):
            offset = view.states["pos"] - (0.45, 0, -1)
            return (-8 * offset - 4 * view.states["vel"]) * (1, 0, 1) + (0, 2, -9.81)

    track = Track("", Start((0, 0, 0)), [Gate((0, 12, -1))])
    results = run_races(load_controller(OffCentre()), [track], 1, drone=Drone(radius=radius))
    assert results.clean[0] == is_clean


def test_the_rate_gains_keep_the_loop_as_quick_on_another_drone():
    assert rate_gains(ADRL_DRONE) == (0.12, 0.14, 0.25)
    assert rate_gains(Drone(thrust_scale=2)) == pytest.approx((0.06, 0.07, 0.125))


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"thrust_to_weight": 1}, "cannot lift"),
        ({"thrust_to_weight": 3, "thrust_scale": 2}, "not both"),
        ({"inertia": (0.01, 0, 0.01)}, "inertia"),
        ({"radius": math.nan}, "radius"),
    ],
)
def test_a_drone_that_cannot_be_is_refused(wrong, cause):
    with pytest.raises(InputError, match=cause):
        Drone(**wrong)


def test_a_false_belief_changes_what_the_controller_sees_and_not_the_verdict(sprint):
    believed = pack([sprint]).copy()
    believed.gates["centre"][:, 0] += 3
    sl = load_controller("sl")
    seen = []

    class Spy(Controller):
        period = sl.period

        def command(self, view):
            seen.append((view.gates["centre"][0, 0], *view.states["pos"][0]))
            return sl.command(view)

    def passed(courses):
        link = LocalLink(pack([sprint]), np.random.default_rng(0), conditions=NOMINAL)
        return fly(link, Spy(), believed=courses, aids=Aids.NONE, limit_s=3).scores["passed"][0]

    assert passed(believed) == 0
    gate_x, x, y, _ = np.array(seen).T
    assert set(gate_x) == {3}
    assert x[np.argmax(y > 5)] == pytest.approx(3, abs=0.5)  # It flew through the believed gate.
    assert passed(None) == 2


class Counting:
    """It has memory, and only a `thrust` to give."""

    period = 3

    def reset(self):
        self.seen = []

    def thrust(self, view):
        self.seen.append((view.step, view.step_s, view.time_s, view.drone.mass))
        return np.tile([0, 0, -1.1 * view.drone.weight], (len(view.states), 1))


def test_a_thrust_policy_with_reset_is_reset_and_told_the_step_and_the_drone():
    counting = Counting()
    for _ in range(2):
        hjb_racer.evaluate(counting, BEND, races=2, drone=RACER, time_limit=1)
        expected = [(step, 0.063, 0.021 * step, 0.75) for step in range(0, 48, 3)]
        np.testing.assert_allclose(counting.seen, expected, atol=1e-9)


def test_a_reset_that_needs_arguments_is_the_policys_own_affair():
    class Own:
        def reset(self, gain):
            raise AssertionError

        def thrust(self, view):
            return np.zeros((len(view.states), 3))

    assert hjb_racer.evaluate(Own(), BEND, races=2, time_limit=1)["finished"] == 0


def test_a_view_that_kernels_could_not_index_is_refused_wherever_a_user_passes_one():
    view = Belief(pack([BEND]), ADRL_DRONE).view(at_rest(np.zeros((1, 3))), np.zeros(1, np.int32))
    assert hjb_racer.observe(view.take(np.zeros(50, int))).shape == (50, 88)
    takers = (
        hjb_racer.observe,
        hjb_racer.load_policy("lookahead").thrust,
        hjb_racer.Agent(lambda obs: obs[:, :3]).command,
        hjb_racer.solve_hjb(grid=0.5).value,
    )
    for take in takers:
        with pytest.raises(InputError, match="a row for every drone"):
            take(view._replace(states=view.states.repeat(1000)))
        with pytest.raises(InputError, match="index of a gate"):
            take(view._replace(next_gate=view.next_gate + 2))
