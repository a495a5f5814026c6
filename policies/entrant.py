"""A loaded policy under its name, and who flies for it on a given track and drone."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from policies.controller import Command, Controller, View
from policies.drone import ADRL_DRONE, Drone
from policies.user import UserController
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.courses import pack_gates
from tracks.matching import fits_within, packed_gates_fit
from tracks.track import Track

_SAME_PAD_M = 0.5


@dataclass(frozen=True)
class Entrant:
    """A loaded policy. It flies as its name would, wherever it is raced.

    A controller of your own can call its `reset`, `command`, `thrust` and `covers`.
    """

    name: str
    controller: Controller
    tuned_to: Track | None = None
    specialists: tuple["Entrant", ...] = ()
    """Each of these flies in place of `best` on the gates that it is tuned to."""
    policy_class: type[Any] | None = None
    """This is the class of a `file.py:Class`."""

    def choice_for(self, tracks: Sequence[Track], takeoff_height_m: float = 0.0) -> "Entrant":
        """Return the specialist that is tuned to all these tracks, or else this entrant."""
        for specialist in self.specialists:
            if all(specialist._is_tuned_to(track, takeoff_height_m) for track in tracks):
                return specialist
        return self

    def on(
        self, tracks: Sequence[Track], drone: Drone | None = None, takeoff_height_m: float = 0.0
    ) -> "Entrant":
        """Return who flies these tracks, and warn if it was trained for others or another drone.

        `drone` is the one that is flown, if that is not the controller's own.
        """
        chosen = self.choice_for(tracks, takeoff_height_m)
        controller = chosen.controller.for_drone(drone) if drone else chosen.controller
        misfit = chosen._misfit(tracks[0], takeoff_height_m)
        if drone and controller.drone not in (drone, ADRL_DRONE):
            misfit = "is made for another drone than the one that flies here"
        if misfit:
            warnings.warn(f"{chosen.name} {misfit}.", stacklevel=1)
        return replace(chosen, controller=controller)

    def renewed(self) -> "Entrant":
        """Return the entrant for another track. A user's class gets a new instance."""
        if self.policy_class:
            return replace(self, controller=UserController(self.policy_class()))
        return self

    def _is_tuned_to(self, raced: Track, takeoff_height_m: float) -> bool:
        if not (self.tuned_to and fits_within(self.tuned_to, raced)):
            return False
        start_z = raced.start.position[2] - takeoff_height_m
        return abs(self.tuned_to.start.position[2] - start_z) <= _SAME_PAD_M

    def _misfit(self, raced: Track, takeoff_height_m: float) -> str | None:
        if not self.tuned_to:
            return None
        tuned = f"is tuned to {self.tuned_to.name}, and"
        if not fits_within(self.tuned_to, raced):
            return f"{tuned} these are other gates. Try --policy lookahead, or tune it to them"
        x, y, z = raced.start.position
        from_pad_m = math.dist(self.tuned_to.start.position, (x, y, z - takeoff_height_m))
        if from_pad_m > _SAME_PAD_M:
            return f"{tuned} it starts {from_pad_m:.1f} m from its own pad, so it may touch a frame"
        return None

    @property
    def period(self) -> int:
        """The number of control steps for which each of its commands stands."""
        return self.controller.period

    def reset(self) -> None:
        """Make it forget the last race."""
        for entrant in (self, *self.specialists):
            entrant.controller.reset()

    def command(self, view: View) -> Command:
        """Return its command for the drones in the view."""
        return self._controller_for(view).command(view)

    def thrust(self, view: View) -> Array:
        """Return its (N, 3) thrust vectors for the drones in the view, in newtons."""
        thrust = self.command(view).thrust
        if thrust is None:
            raise InputError(f"{self.name} gives no thrust. Call its command method.")
        return thrust

    def covers(self, view: View) -> Array:
        """Return whether each drone in the view is where it knows what to do."""
        return self._controller_for(view).covers(view)

    def _controller_for(self, view: View) -> Controller:
        for specialist in self.specialists:
            tuned_to = specialist.tuned_to
            if tuned_to and packed_gates_fit(pack_gates(tuned_to.gates), view.gates):
                return specialist.controller
        return self.controller
