"""What a series of races has taught about the level's scenery, and what the next race believes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from policies.discoveries import Discoveries
from policies.entrant import Entrant
from tracks.base.errors import RacerError
from tracks.base.progress import say
from tracks.files import save_track
from tracks.track import Track


class Experience:
    """One drone's discoveries, and the obstacles among which its policy has rehearsed."""

    def __init__(self, track: Track, radius_m: float) -> None:
        self.discoveries = Discoveries(track, radius_m)
        self._adopted = track

    def believed(self, track: Track) -> Track:
        """Return the track of one race, with the obstacles that are believed in."""
        adopted = self._adopted
        return replace(track, obstacles=adopted.obstacles, corridor_m=adopted.corridor_m)

    def adopt(self, entrant: Entrant, rehearse: Callable[[Track], Entrant | None]) -> Entrant:
        """Believe in all that was found, and return who flies now, unless no line fits it."""
        for learned in self.discoveries.guesses():
            with suppress(RacerError):
                entrant = rehearse(learned) or entrant
                self._adopted = learned
                return entrant
        say("No racing line fits round the obstacles that were found, so the last one stays")
        return entrant

    def save_beside(self, record: Path) -> str | None:
        """Write a track file if the last race found something, and return its path."""
        if not self.discoveries.has_news:
            return None
        path = record.with_name(f"{record.stem}-track.json")
        save_track(self.discoveries.track(), path)
        return str(path)
