"""Which simulator a command talks to: the one that `sim` names, or a mock of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from policies.drone import Drone
from racer.adrl.wire import Address, Endpoint
from tracks.base.errors import InputError
from tracks.base.values import describe
from tracks.track import Track

# A command that is given a running simulator has no need to load the mock.
if TYPE_CHECKING:
    from hjb_racer.commands.mock import Mock

SimChoice: TypeAlias = "str | Mock"


def as_endpoint(sim: object) -> Endpoint | None:
    """Return the simulator that is given as HOST[:PORT] or as a `Mock`, or None for None."""
    if isinstance(sim, str):
        return Address.parse(sim)
    if sim is None:
        return None
    from hjb_racer.commands.mock import Mock

    if not isinstance(sim, Mock):
        raise InputError(
            f'sim is {describe(sim)}. Give an address as text, such as "localhost" or '
            '"localhost:41451", or what `with hjb_racer.mock() as sim` gives.'
        )
    return sim.endpoint


@contextmanager
def private_mock(track: Track, drone: Drone, **options: Any) -> Iterator[Endpoint]:
    """Serve the track for one command. The options are those of `mock`."""
    from hjb_racer.commands.mock import mock

    with mock(track, drone=drone, **options) as running:
        yield running.endpoint


def check_one_simulator(endpoint: Endpoint | None, **mock_options: object) -> None:
    """Refuse options for a command's own mock together with a running simulator."""
    for name, value in mock_options.items():
        if endpoint and value is not None and value is not False:
            raise InputError(f"--{name} changes the mock only. Leave out --{name} or --sim.")
