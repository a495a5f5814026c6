"""A loaded policy under its name, and what it is told before a race."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from policies.controller import Command, Controller, ThrustPolicy, View, checked_view
from policies.drone import ADRL_DRONE, Drone
from policies.user import UserController
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.matching import fits_within
from tracks.track import Track

_SAME_PAD_M = 0.5


@dataclass(frozen=True)
class Setup:
    """What is known of a race before its start, beside the track.

    Attributes:
        drone: The drone that will fly.
        takeoff_height_m: How far transit climbs before the controller flies.
        delay_ms: The link's mean round trip, if it is slow.
    """

    drone: Drone = ADRL_DRONE
    takeoff_height_m: float = 0.0
    delay_ms: float = 0.0


@dataclass(frozen=True)
class Entrant:
    """A loaded policy. It flies as its name would, wherever it is raced.

    A controller of your own can call its `reset`, `command`, `thrust` and `covers`. Nothing is
    rehearsed then, so `best` is the general network, and `racing-line` has wide margins.
    """

    name: str
    controller: Controller
    tuned_to: Track | None = None
    policy_class: type[Any] | None = None
    """This is the class of a `file.py:Class`."""
    rehearses: bool = False
    """Whether a rehearsal settles how it flies. Without one, `controller` does."""
    why: str | None = None
    """This is the reason for which `best` chose it."""
    planned_path: Array | None = field(default=None, compare=False)
    """These (n, 3) positions are the line that it has planned for its one track."""
    both_pads: bool = False
    """Whether it is tuned to the second drone's pad too."""

    def on(self, tracks: Sequence[Track], setup: Setup) -> "Entrant":
        """Return the entrant for this drone. Warn if it is made for another, or other gates."""
        controller = self.controller.for_drone(setup.drone)
        misfit = self._misfit(tracks[0], setup.takeoff_height_m)
        if controller.drone not in (setup.drone, ADRL_DRONE):
            misfit = "is made for another drone than the one that flies here"
        if misfit:
            warnings.warn(f"{self.name} {misfit}.", stacklevel=1)
        return replace(self, controller=controller)

    def renewed(self) -> "Entrant":
        """Return the entrant for another track. A user's class gets a new instance."""
        if self.policy_class:
            return replace(self, controller=UserController(self.policy_class()))
        return self

    def _misfit(self, raced: Track, takeoff_height_m: float) -> str | None:
        if not self.tuned_to:
            return None
        tuned = f"is tuned to {self.tuned_to.name}, and"
        if not fits_within(self.tuned_to, raced):
            return f"{tuned} these are other gates. Try --policy best, or tune it to them"
        x, y, z = raced.start.position
        start = self.tuned_to.start
        pads = [start, start.beside()] if self.both_pads else [start]
        from_pad_m = min(math.dist(pad.position, (x, y, z - takeoff_height_m)) for pad in pads)
        if from_pad_m > _SAME_PAD_M:
            return f"{tuned} it starts {from_pad_m:.1f} m from its own pad, so it may touch a frame"
        return None

    @property
    def period(self) -> int:
        """The number of control steps for which each of its commands stands."""
        return self.controller.period

    def reset(self) -> None:
        """Make it forget the last race."""
        self.controller.reset()

    def command(self, view: View) -> Command:
        """Return its command for the drones in the view."""
        return self.controller.command(checked_view(view))

    def thrust(self, view: View) -> Array:
        """Return its (N, 3) thrust vectors for the drones in the view, in newtons."""
        if isinstance(self.controller, ThrustPolicy):
            return self.controller.thrust(checked_view(view))
        thrust = self.command(view).thrust
        if thrust is None:
            raise InputError(f"{self.name} gives no thrust. Call its command method.")
        return thrust

    def covers(self, view: View) -> Array:
        """Return whether each drone in the view is where it knows what to do."""
        return self.controller.covers(checked_view(view))


def unrehearsed(entrant: Entrant, tracks: Sequence[Track], setup: Setup) -> list[Entrant]:
    """Return the entrant as it is for each of the tracks."""
    return [entrant.on(tracks, setup)] * len(tracks)
