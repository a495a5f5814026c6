"""`sim`: serve the mock ADRL, for any client or for one command of ours."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from hjb_racer.arguments import as_latency
from offline.mock.options import Options
from offline.mock.quirks import named
from policies.drone import Drone, load_drone
from racer.adrl.wire import Address
from tracks.base.errors import InputError
from tracks.files import load_track
from tracks.track import Track


def serve_mock(
    track: str,
    *,
    host: str,
    port: int,
    drone: Path | None,
    clock_speed: float,
    logs: Path,
    padded_names: bool,
    quirks: Sequence[str],
    delay_ms: float,
    jitter_ms: float,
    stall_ms: float,
) -> None:
    """Serve the mock until Ctrl-C. The arguments are the options of `hjb-racer sim`."""
    from offline.mock.server import serve_until_interrupted
    from offline.mock.world import World

    latency = as_latency(delay_ms, jitter_ms, stall_ms)
    options = Options(clock_speed, padded_names, logs, named(list(quirks)), latency)
    world = World(load_track(track), load_drone(drone), options)
    serve_until_interrupted(world, Address(host, port))


def private_mock(track: Track, drone: Drone) -> AbstractContextManager[Address]:
    """Serve the track on a free loopback port for a `with` block, which is given the address."""
    # A command that is given a running simulator has no need to load these.
    from offline.mock.server import serving
    from offline.mock.world import World

    return serving(World(track, drone, Options()))


def check_one_simulator(address: Address | None, drone: Drone | None) -> None:
    """Refuse a drone for the mock together with the address of a running simulator."""
    if address and drone:
        raise InputError("--drone changes the mock's drone only. Leave out --drone or --sim.")
