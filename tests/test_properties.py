"""Properties that hold for any input, tried on many seeded ones."""

import socket
from contextlib import closing
from itertools import pairwise

import msgpack
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from offline.sim.simulator import Simulator
from policies.drone import Drone
from policies.state import STATE
from racer.adrl.wire import Address, Connection
from tracks.base.vectors import vec
from tracks.courses import pack
from tracks.files import load_track, save_track
from tracks.generator import random_tracks
from tracks.geometry import from_gate, locate
from tracks.track import Gate, Start, Track

SEEDS = pytest.mark.parametrize("seed", range(10))


def any_gate(rng):
    turn = Rotation.random(rng=rng)
    gate = Gate(
        tuple(rng.uniform(-50, 50, 3)),
        tuple(turn.as_quat(scalar_first=True)),
        *rng.uniform(1.2, 5, 2),
    )
    return gate, turn, pack([Track("", Start((900, 0, 0)), (gate,))])


@SEEDS
def test_the_gate_frame_is_the_rotation_that_scipy_finds(seed):
    rng = np.random.default_rng(seed)
    gate, turn, courses = any_gate(rng)
    packed = courses.gates.view(np.recarray)[0]
    point = rng.uniform(-50, 50, 3)
    local = locate(packed, vec(*point))
    assert local == pytest.approx(turn.inv().apply(point - gate.position), abs=1e-4)
    assert from_gate(packed, local) == pytest.approx(point - gate.position, abs=1e-4)


@SEEDS
def test_nothing_tunnels_through_a_frame_at_30_m_s(seed):
    rng = np.random.default_rng(seed)
    gate, turn, courses = any_gate(rng)
    on_post = rng.uniform([0.5, 0, -0.6], [0.66, 0, 0.6], (200, 3)) * (gate.width, 0, gate.height)
    directions = Rotation.random(200, rng=rng).apply([1, 0, 0])
    sim = Simulator(courses.take(np.zeros(200, int)), Drone(drag_scale=0))
    states = np.zeros(200, STATE)
    states["pos"] = gate.position + turn.apply(on_post) - directions * rng.uniform(8, 9, (200, 1))
    states["vel"] = 30 * directions - (0, 0, 1.39)  # It is aimed high, since it falls as it goes.
    states["quat"] = (1, 0, 0, 0)
    sim.place(sim.everyone, states)
    sim.advance(110)
    assert sim.get("contacts").min() >= 1


@SEEDS
def test_any_track_survives_its_file(seed, tmp_path):
    [track] = random_tracks(1, seed)
    save_track(track, tmp_path / "track.json")
    assert load_track(tmp_path / "track.json") == track


@SEEDS
def test_replies_decode_in_any_order_and_however_they_are_cut(seed):
    rng = np.random.default_rng(seed)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(Connection(Address(*listener.getsockname()))) as client,
    ):
        sent = {
            client.send("echo"): {"é": rng.random(n).tolist(), "raw": rng.bytes(n)}
            for n in range(20)
        }
        stream = b"".join(
            msgpack.packb([1, int(key), None, sent[key]]) for key in rng.permutation(list(sent))
        )
        cuts = [0, *sorted(rng.choice(range(1, len(stream)), 30, replace=False)), len(stream)]
        received = {}
        with listener.accept()[0] as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for start, end in pairwise(cuts):
                server.sendall(stream[start:end])
                received |= client.receive(5)
    assert received == sent
