"""`mock`: the mock ADRL for the length of a `with` block, as in a test."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from hjb_racer.arguments import (
    DroneChoice,
    PathChoice,
    TrackChoice,
    as_drone,
    as_flag,
    as_folder,
    as_integer,
    as_latency,
    as_path,
    as_seed,
    as_text,
    as_track,
)
from offline.mock.lockstep import Lockstep
from offline.mock.options import Options
from offline.mock.quirks import Quirk, named
from offline.mock.server import LOOPBACK, serving
from offline.mock.settings import MAX_CLOCK_SPEED, MIN_CLOCK_SPEED, load_settings, stock_settings
from offline.mock.world import World
from policies.drone import ADRL_DRONE
from racer.adrl.wire import Address, Endpoint
from tracks.base.errors import InputError
from tracks.base.values import as_choice, checked_number, describe


@dataclass(frozen=True)
class Mock:
    """A running mock. `race` and `doctor` take it as their `sim`.

    Attributes:
        notes: A line for each kind of refused call, idle command, unknown name and missing level.
    """

    endpoint: Endpoint
    notes: list[str] = field(default_factory=list)

    @property
    def host(self) -> str:
        """The address that it listens on."""
        return self._address().host

    @property
    def port(self) -> int:
        """The TCP port that it listens on."""
        return self._address().port

    @property
    def address(self) -> str:
        """The host and the port as "HOST:PORT", which `--sim` takes."""
        return str(self._address())

    def _address(self) -> Address:
        if not isinstance(self.endpoint, Address):
            raise InputError("In lockstep the mock has no port. Give it to `race` as its `sim`.")
        return self.endpoint


@contextmanager
def mock(
    track: TrackChoice | None = None,
    *,
    drone: DroneChoice | None = None,
    lockstep: bool = False,
    seed: int | None = None,
    host: str = "127.0.0.1",
    port: int = 0,
    settings: PathChoice | None = None,
    clock_speed: float | None = None,
    logs: PathChoice | None = None,
    quirks: str | Collection[str] = (),
    delay_ms: float = 0.0,
    jitter_ms: float = 0.0,
    stall_ms: float = 0.0,
    on_note: Callable[[str], None] | None = None,
) -> Iterator[Mock]:
    """Serve the mock ADRL for the length of a `with` block. It prints nothing.

    Args:
        track: A `Track`, a built-in track's name or a track file. By default it is Soccer Field.
        drone: The `Drone` that flies, or a drone file, in place of ADRL's.
        lockstep: Whether its clock moves only while our own client waits for it. Races are then
            exact and quick, but no other client can connect.
        seed: With a seed, each race draws its thrust, drag and delay as `evaluate`'s do.
        host: The address to listen on.
        port: The TCP port to listen on. 0 takes a free one, and ADRL's own is 41451.
        settings: An AirSim settings.json, for its vehicles, cameras, sensors and `ClockSpeed`.
        clock_speed: The simulated seconds for each real one, in place of the settings' or 1.
        logs: A folder for ADRL's race logs. Without one, none are written.
        quirks: The names of the real simulator's traps that it is to show, or "all".
        delay_ms: The round trip of a slow link, in milliseconds.
        jitter_ms: How many milliseconds that varies by at most, either way.
        stall_ms: How many milliseconds the link stalls for, every 2 s.
        on_note: It is called with each of the mock's `notes` as that is made. If it raises, the
            mock serves on, and the exception is raised when the block ends.

    Yields:
        A `Mock`, with its `host`, `port`, `address` and `notes`.
    """
    if not (on_note is None or callable(on_note)):
        raise InputError(f"on_note must be a function, not {describe(on_note)}.")
    notes: list[str] = []

    def keep(note: str) -> None:
        notes.append(note)
        if on_note:
            on_note(note)

    names = quirks if isinstance(quirks, list | tuple | set | frozenset) else [quirks]
    airsim = stock_settings() if settings is None else load_settings(as_path("settings", settings))
    speed = airsim.clock_speed if clock_speed is None else clock_speed
    options = Options(
        clock_speed=checked_number("clock_speed", speed, MIN_CLOCK_SPEED, MAX_CLOCK_SPEED),
        logs=None if logs is None else as_folder("logs", logs),
        quirks=named([as_choice("A quirk", name, [*Quirk, "all"]) for name in names]),
        latency=as_latency(delay_ms, jitter_ms, stall_ms),
        lockstep=as_flag("lockstep", lockstep),
        seed=None if seed is None else as_seed(seed),
        settings=airsim,
        on_note=keep,
    )
    address = Address(as_text("host", host), as_integer("port", port, 0, 65535))
    if options.lockstep and address != LOOPBACK:
        raise InputError("In lockstep the mock has no socket. Leave out host and port.")
    world = World(as_track(track), as_drone(drone) or ADRL_DRONE, options)
    endpoint: Endpoint
    served = closing(Lockstep(world)) if options.lockstep else serving(world, address)
    with closing(world), served as endpoint:
        yield Mock(endpoint, notes)
    if world.notes.failure:
        raise world.notes.failure
