"""A simulator wherever the user wants it: theirs, or a mock started for the purpose."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from policies.catalog import enter
from policies.drone import ADRL_DRONE, Drone
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address
from racer.race import RaceOptions, race
from tracks.base.errors import InputError
from tracks.files import DEFAULT_TRACK, builtin_name, load_track
from tracks.plausibility import check_raceable
from tracks.track import Track


@contextmanager
def simulator(
    sim: str | None, track: Track | str | None, drone: Drone | None
) -> Iterator[tuple[Address, Track | str | None]]:
    """Yields the address, and what to ask for there: a level's name, a track, or nothing."""
    if isinstance(track, str):
        is_level = builtin_name(track) or (
            sim and track.isidentifier() and not Path(track).exists()
        )
        track = (builtin_name(track) or track) if is_level else load_track(track)
    if isinstance(track, Track):
        check_raceable(track)
    if sim is not None:
        if drone:
            raise InputError("--drone changes the mock's drone only. Leave out --drone or --sim.")
        yield Address.parse(sim), track
        return

    # A race on a real simulator has no need to load these.
    from offline.mock.options import Options
    from offline.mock.server import serving
    from offline.mock.world import World

    served = track if isinstance(track, Track) else load_track(track or DEFAULT_TRACK)
    with serving(World(served, drone or ADRL_DRONE, Options())) as address:
        yield address, served  # it starts in that level, so there is none to load


def race_on(
    sim: str | None, track: Track | str | None, drone: Drone | None, entry: RaceOptions
) -> dict[str, Any]:
    entry = replace(entry, policy=enter(entry.policy))  # A typo should not wait for a level.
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
