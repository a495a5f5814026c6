"""A simulator wherever the user wants it: theirs, or a mock started for the purpose."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from policies.catalog import load_policy
from policies.drone import load_drone
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address
from racer.race import Entry, race
from tracks.errors import InputError
from tracks.files import DEFAULT_TRACK, builtin_name, load_track
from tracks.track import Track


@contextmanager
def simulator(
    sim: str | None, track: str | None, drone: Path | None
) -> Iterator[tuple[Address, Track | str | None]]:
    """The arguments are options as typed. Yields the address, and what to ask for there."""
    if sim is not None:
        if drone:
            raise InputError("--drone changes the mock's drone only. Leave out --drone or --sim.")
        is_file = (
            track and not builtin_name(track) and (Path(track).exists() or not track.isidentifier())
        )
        yield Address.parse(sim), load_track(track) if track and is_file else track
        return

    # A race on a real simulator has no need to load these.
    from offline.mock.options import Options
    from offline.mock.server import serving
    from offline.mock.world import World

    served = load_track(track or DEFAULT_TRACK)
    with serving(World(served, load_drone(drone), Options())) as address:
        yield address, builtin_name(track or DEFAULT_TRACK) or served


def race_on(sim: str | None, track: str | None, drone: Path | None, entry: Entry) -> dict[str, Any]:
    load_policy(entry.policy)  # a typo should not wait for a level to load
    if entry.join and sim is None:
        raise InputError(
            "--join enters a race on a running simulator. Give its address with --sim."
        )
    with simulator(sim, track, drone) as (address, wanted):
        return race(address, wanted, entry)


def read_level(sim: str, level: str | None) -> Track:
    """The start is where the drone rests after a reset."""
    with closing(AdrlLink(Address.parse(sim))) as link:
        link.survey(level)
        return link.prepare()
