"""What the race loop needs from a simulator."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from policies.controller import Route
from policies.discoveries import Contact
from policies.firmware import RateGains
from tracks.base.arrays import Array
from tracks.courses import Courses


class Reading(NamedTuple):
    """What N drones report at one control step.

    Attributes:
        time_s: Simulated time since the race began.
        states: The drones' `STATE`s, in the gates' world frame.
        touched: Whether each drone hit anything but its pad since the last reading.
        last_gate: The simulator's own word on the last gate that each drone passed, where −1 is
            none, if it has one.
        touched_s: When the hit was, if the link knows. Word of it can come after the finish.
        lag_s: The time from when the states were true until a command sent now will act.
        wall_s: Wall time since the race began, which is what ADRL's own timer counts.
        disqualified: Whether the simulator has disqualified the link's drones.
        ended_s: When the simulator ended the race and put the drones on their pads, if it has.
        coasted: If they were put there since the last reading, the `STATE`s that they would have
            had otherwise. The race may have ended at a gate in between.
        on_route: Whether each drone's last route is still being flown.
    """

    time_s: float
    states: Array
    touched: Array
    last_gate: Array | None = None
    touched_s: float = math.inf
    lag_s: float = 0.0
    wall_s: float = math.nan
    disqualified: bool = False
    ended_s: float = math.inf
    coasted: Array | None = None
    on_route: Array | None = None


class Link(Protocol):
    """N drones at rest on their pads, ready for one race each."""

    @property
    def courses(self) -> Courses:
        """The true course of each drone, as far as it can be known. The referee judges by it."""

    def start(self, rate_gains: RateGains) -> Reading:
        """Set the firmware's rate gains, start the race clock, and return the first reading."""

    def send(self, commands: Array) -> None:
        """Send (N, 4) body rates and throttle, in place of whatever flew the drones."""

    def follow(self, routes: Mapping[int, Route]) -> None:
        """Have the simulator's own Move-On-Spline fly these drones. The others go on as before."""

    def wait(self) -> Reading:
        """Return the drones as they are one control period after the last reading."""

    def contacts(self, reading: Reading) -> list[Contact]:
        """Return where the latest reading's contacts were, but for any with a gate or a drone.

        A link that cannot tell what was hit returns them all.
        """

    def verdict(self, scores: Array) -> Array:
        """Return the referee's final `SCORE`s, corrected where the simulator counted otherwise."""
