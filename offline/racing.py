"""A race wherever the user wants it: on their simulator, or on a mock started for the purpose."""

from pathlib import Path
from typing import Any

from policies.catalog import load_policy
from policies.drone import load_drone
from racer.adrl.wire import Address
from racer.race import Entry, race
from tracks.errors import InputError
from tracks.files import DEFAULT_TRACK, builtin_name, load_track


def race_on(sim: str | None, track: str | None, drone: Path | None, entry: Entry) -> dict[str, Any]:
    """The arguments are `race`'s options, as typed."""
    load_policy(entry.policy)  # a typo should not wait for a level to load
    if sim is not None:
        if drone:
            raise InputError("--drone changes the mock's drone only. Leave out --drone or --sim.")
        is_file = (
            track and not builtin_name(track) and (Path(track).exists() or not track.isidentifier())
        )
        return race(Address.parse(sim), load_track(track) if track and is_file else track, entry)

    from offline.mock.options import Options
    from offline.mock.server import serving  # a race on a real simulator has no need to load it
    from offline.mock.world import World

    if entry.join:
        raise InputError(
            "--join enters a race on a running simulator. Give its address with --sim."
        )
    served = load_track(track or DEFAULT_TRACK)
    with serving(World(served, load_drone(drone), Options())) as address:
        return race(address, builtin_name(track or DEFAULT_TRACK) or served, entry)
