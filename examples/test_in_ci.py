"""Tests as your own project might have them. Run: pytest examples/test_in_ci.py"""

import socket

import msgpack
import pytest

import hjb_racer


def test_my_policy_laps_cleanly(tmp_path):
    """In lockstep a race is exact, and takes a fraction of a second."""
    assert hjb_racer.race("lookahead", lockstep=True, seed=1, out=tmp_path)["clean"]


@pytest.mark.adrl_mock("Qualifier_Tier_2", lockstep=True, quirks=["nan-poses"], delay_ms=40)
def test_it_copes_with_a_slow_and_flaky_simulator(adrl_mock, tmp_path):
    """The marker takes the arguments of `hjb_racer.mock`."""
    assert hjb_racer.race("lookahead", sim=adrl_mock, out=tmp_path)["gates_missed"] == 0


def test_a_client_of_my_own_connects(adrl_mock):
    """Any client can use the port, as in `airsim.MultirotorClient(port=adrl_mock.port)`."""
    with socket.create_connection((adrl_mock.host, adrl_mock.port)) as connection:
        connection.sendall(msgpack.packb([0, 1, "ping", []]))
        assert msgpack.unpackb(connection.recv(100)) == [1, 1, None, True]
