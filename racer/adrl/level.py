"""From a connected client to a drone on its pad: open a level and line up, or join a race."""

import math
import warnings
from collections.abc import Callable

from racer.adrl.client import Client
from racer.adrl.feed import Timing, measure_timing, read_state
from racer.adrl.link import AdrlLink, RaceStart, start_at
from racer.adrl.scene import Level
from racer.adrl.setup import reset_race, take_control
from racer.adrl.start_signal import wait_for_start
from racer.adrl.status import LAST_GATE_CALL
from tracks.base.errors import RacerError
from tracks.files import DEFAULT_TRACK
from tracks.matching import identify
from tracks.track import Start, Track

_ON_PAD_M = 0.5


def open_level(client: Client, wanted: Track | str | None) -> Level:
    """Load the level if its gates are not there, and read the gates.

    `wanted` is a level's name, or a track whose floor, ceiling and laps go with the gates that
    are there, or None for those gates as they are.
    """
    if not client.counts_gates:
        warnings.warn(
            f"This build lacks {LAST_GATE_CALL}, so our own geometry counts the gates.",
            stacklevel=1,
        )
    client.main.call("simPause", False)
    if client.found_in_use:
        client.commands.check_no_rival()
    # Reloading a level has made ADRL report a finish at the first gate.
    if isinstance(wanted, str) and not client.scene.shows(wanted):
        client.scene.load_level(wanted)
    elif not client.scene.has_gates():
        client.scene.load_level(DEFAULT_TRACK)
    return client.scene.read_level(wanted)


def line_up(client: Client, level: Level) -> AdrlLink:
    """Put the drone on its pad, armed, and return the link for one race that we start."""
    client.commands.finish()  # `reset` hangs on a command that is still running.
    reset_race(client.main, client.vehicle)
    return AdrlLink(client, level, measure_timing(client.main, client.vehicle))


def join_race(
    client: Client, wanted: Track | str | None, get_ready: Callable[[list[Track], Timing], None]
) -> AdrlLink:
    """Wait until another client starts a race, and return the link for it.

    The clock runs from that start, so all that can be done beforehand is. `get_ready` is shown the
    level from each pad on which the race is likely to start.
    """
    if not client.counts_gates:
        raise RacerError(
            f"This build lacks {LAST_GATE_CALL}, so no start can be seen. Leave out --join."
        )
    timing = measure_timing(client.main, client.vehicle)
    landmarks = client.scene.landmarks()
    level = client.scene.read_level(wanted)
    get_ready(_likely_tracks(level, start_at(client.scene.pose(client.vehicle))), timing)
    wait_for_start(client.main, client.scene, client.vehicle, level.gate_names.get(0, ""))
    start = RaceStart(
        read_state(client.main, client.vehicle).timestamp, client.main.clock.perf_counter()
    )
    if client.scene.landmarks() != landmarks:  # The other client loaded a level meanwhile.
        level = client.scene.read_level(wanted)
    take_control(client.main, client.vehicle)
    return AdrlLink(client, level, timing, start)


def _likely_tracks(level: Level, present: Start) -> list[Track]:
    """Return the level from its two pads if it is a known one, or else from where the drone is.

    A drone may be anywhere until the other client resets the race.
    """
    with warnings.catch_warnings(action="ignore"):  # They are given for the track that is raced.
        here = level.track_from(present)
        known = (
            level.wanted
            if isinstance(level.wanted, Track)
            else identify(Track("", present, level.gates))
        )
        if not known:
            return [here]
        pads = [known.start, known.start.beside()]
        pads.sort(key=lambda pad: math.dist(pad.position, present.position) > _ON_PAD_M)
        return list(map(level.track_from, pads))
