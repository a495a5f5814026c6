"""Rehearse for a race that another client will start, whose clock does not wait for us."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from policies.entrant import Entrant
from tracks.base.errors import RacerError
from tracks.matching import same_centres
from tracks.track import Track

_SAME_PAD_M = 0.1


class EarlyRehearsal:
    """Prepares a policy for each of the likely tracks in turn, in the background."""

    def __init__(self) -> None:
        self._ready: list[tuple[Track, Entrant]] = []
        self._has_started = threading.Event()

    def begin(self, tracks: Sequence[Track], prepared: Callable[[Track], Entrant]) -> None:
        """Begin to prepare for these tracks, which differ in their pads."""

        def rehearse() -> None:
            for track in tracks:
                if not self._has_started.is_set():
                    with suppress(RacerError):  # The race may well start from another pad.
                        self._ready.append((track, prepared(track)))

        threading.Thread(target=rehearse, daemon=True).start()

    def entrant_for(self, raced: Track) -> Entrant | None:
        """Rehearse no more, and return the entrant that is ready for this track, if one is."""
        self._has_started.set()
        for track, entrant in list(self._ready):
            from_pad_m = math.dist(track.start.position, raced.start.position)
            if same_centres(track, raced) and from_pad_m <= _SAME_PAD_M:
                return entrant
        return None
