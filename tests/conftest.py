import logging
import socket
from contextlib import ExitStack, closing
from functools import partial

import pytest

from offline.mock.lockstep import Lockstep
from offline.mock.options import Options
from offline.mock.server import serving
from offline.mock.world import World
from policies.drone import ADRL_DRONE
from racer.adrl.wire import Connection
from tracks.base.progress import LOGGER, RemarkHandler
from tracks.files import load_track
from tracks.track import Gate, Start, Track

pytest_plugins = ["tests.programs"]


@pytest.fixture(scope="session")
def soccer():
    return load_track("Soccer_Field_Easy")


@pytest.fixture(scope="session")
def sprint():
    """Two gates in a row, eastward."""
    return Track("sprint", Start((0, 0, 0), 90), (Gate((0, 5, -1)), Gate((0, 12, -1))), floor_z=0.5)


@pytest.fixture(scope="session")
def circuit():
    """Two laps of four gates round a square, which begin eastward at the origin."""
    corners = (((0, 0, -2), 90), ((8, 8, -2), 0), ((16, 0, -2), 270), ((8, -8, -2), 180))
    gates = [Gate(position, heading_deg=heading) for position, heading in corners]
    return Track("circuit", Start((0, -5, -2), 90), gates, floor_z=0, laps=2)


@pytest.fixture(scope="session")
def there_and_back():
    """Out through a gate, round a second, back through the first, and on through a third."""
    passes = (((0, 6, -2), 90), ((3, 14, -2), 0), ((0, 6, -2), 270), ((-3, -3, -2), 270))
    gates = [Gate(position, heading_deg=heading) for position, heading in passes]
    return Track("there and back", Start((0, 0, -1), 90), gates, floor_z=0)


@pytest.fixture
def serve():
    """Start mocks on free loopback ports, or in lockstep. Returns the endpoint and the world."""
    with ExitStack() as stack:

        def start(track, drone=ADRL_DRONE, **options):
            world = World(track, drone, Options(**options))
            running = closing(Lockstep(world)) if world.options.lockstep else serving(world)
            return stack.enter_context(running), world

        yield start


@pytest.fixture
def lockstep(serve):
    """Start mocks in lockstep, as every test does that is not about sockets or real time."""
    return partial(serve, lockstep=True)


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda address: stack.enter_context(closing(Connection(address)))


@pytest.fixture
def dead_port():
    """A loopback port that this test owns and nothing listens on."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def remarks(caplog):
    """Show remarks and progress bars on standard error, as the command line does."""
    handler = RemarkHandler()
    LOGGER.addHandler(handler)
    with caplog.at_level(logging.INFO, LOGGER.name):
        yield caplog
    LOGGER.removeHandler(handler)
