import numpy as np
import pytest

from offline.sim.simulator import Simulator
from policies.drone import ADRL_DRONE, Drone
from policies.state import STATE
from tracks.courses import pack
from tracks.track import Gate, Start, Track, upright

HOVER = ADRL_DRONE.weight / ADRL_DRONE.max_thrust
WALL = Gate((0, 0, -2), upright(0, 1), width=12, height=3)
ROOM = Track("room", Start((20, 0, 0)), (WALL,), 0.5, -10)


def flying(pos, vel):
    sim = Simulator(pack([ROOM]), Drone(drag_scale=0))
    sim.place(sim.everyone, np.array([(pos, vel, (1, 0, 0, 0), (0, 0, 0))], STATE))
    for field in ("mixed", "lagged", "acting"):
        sim.set(field, HOVER)
    return sim


def hold(sim, command, seconds):
    for _ in range(round(seconds / 0.021)):
        sim.send(np.array([command], np.float32))
        sim.advance(7)
    return sim.states()[0]


def test_a_hit_on_a_wall_bounces_as_in_airsim():
    sim = flying((6.5, -1, -2), (4, 10, 0))
    assert hold(sim, (0, 0, 0, HOVER), 0.1)["vel"] == pytest.approx((2, -5.5, 0), abs=0.01)
    assert sim.get("contacts") == 1


@pytest.mark.parametrize(("x", "contacts"), [(5.69, 0), (5.71, 1), (8.29, 1), (8.31, 0)])
def test_the_drone_is_a_sphere_of_30_cm_even_at_30_m_s(x, contacts):
    sim = flying((x, -3, -2), (0, 30, 0))
    hold(sim, (0, 0, 0, HOVER), 0.2)
    assert sim.get("contacts") == contacts


def test_the_ceiling_bounces():
    sim = flying((10, 10, -9), (0, 0, -4))
    assert hold(sim, (0, 0, 0, HOVER), 0.3)["vel"][2] == pytest.approx(2.2, abs=0.01)


@pytest.mark.parametrize(("x", "rest_z", "contacts"), [(20.9, 0, 0), (21.1, 0.2, 1)])
def test_a_fall_is_a_landing_on_the_pad_and_a_contact_beside_it(x, rest_z, contacts):
    sim = flying((x, 0, -1), (0, 0, 0))
    state = hold(sim, (0, 0, 0, 0), 1)
    assert state["pos"][2] == pytest.approx(rest_z, abs=0.002)
    assert (sim.get("contacts"), state["vel"].any()) == (contacts, False)


def test_the_pad_holds_the_drone_level_until_thrust_exceeds_weight():
    sim = Simulator(pack([ROOM]))
    state = hold(sim, (1, 0, 0, HOVER - 0.01), 1)
    assert (state["pos"].tolist(), state["quat"].tolist()) == ([20, 0, 0], [1, 0, 0, 0])
    assert hold(sim, (0, 0, 0, HOVER + 0.01), 1)["pos"][2] < -0.05


def test_a_command_first_moves_the_drone_in_the_fourth_tick_after_its_delay():
    sim = flying((10, 10, -5), (0, 0, 0))
    hold(sim, (0, 0, 0, HOVER), 0.021)
    sim.set("delay", 3)
    sim.send(np.array([[1, 0, 0, HOVER]], np.float32))
    sim.advance(3 + 3)
    assert sim.states()["rates"][0, 0] == 0
    sim.advance(1)
    assert sim.states()["rates"][0, 0] > 0


def test_after_60_ms_of_silence_the_drone_holds_its_position_until_the_next_command():
    sim = flying((10, 10, -5), (2, 0, -1))
    sim.send(np.array([[0, 0, 0, HOVER]], np.float32))
    sim.advance(21)
    assert not sim.get("holding")
    there = sim.states()["pos"][0]
    sim.advance(4000)
    assert sim.states()["pos"][0] == pytest.approx(there, abs=0.02)
    assert hold(sim, (0, 0, 0, 1), 0.5)["vel"][2] < -3


def test_drones_in_a_batch_do_not_affect_each_other():
    commands = np.random.default_rng(0).uniform([-1, -1, -1, 0.7], 1, (70, 4)).astype(np.float32)
    batch = Simulator(pack([ROOM] * 70))
    alone = Simulator(pack([ROOM]))
    for _ in range(50):
        batch.send(commands)
        batch.advance(7)
    assert batch.states()["pos"][40] == pytest.approx(
        hold(alone, commands[40], 1.05)["pos"], abs=1e-4
    )
