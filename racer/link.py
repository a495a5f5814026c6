"""What the race loop needs from a simulator."""

import math
from typing import NamedTuple, Protocol

from policies.spline import Route
from tracks.base.arrays import Array
from tracks.courses import Courses


class Reading(NamedTuple):
    """What N drones report at one control step."""

    time_s: float
    """Simulated time since the race began."""
    states: Array
    """`STATE`s, in the gates' world frame."""
    touched: Array
    """Whether each drone hit anything but its pad since the last reading."""
    last_gate: Array | None = None
    """The simulator's own word on the last gate that each passed (-1: none), if it has one."""
    touched_s: float = math.inf
    """When the hit was, if the link knows: word of it can come after the finish."""
    lag_s: float = 0.0
    """From when the states were true until a command sent now will act, if that is known."""
    wall_s: float = math.nan
    """Wall time since the race began, which is what ADRL's own timer counts."""
    disqualified: bool = False
    """Whether the simulator has disqualified the link's drones."""
    ended_s: float = math.inf
    """When the simulator ended the race and put the drones back on their pads, if it has."""


class Link(Protocol):
    """N drones at rest on their pads, ready to race."""

    @property
    def courses(self) -> Courses: ...

    def read(self) -> Reading:
        """The drones as they are now."""

    def start(self) -> Reading:
        """Start the race clock."""

    def send(self, commands: Array | None) -> None:
        """(N, 4) body rates and throttle, or None to leave the drones to their routes."""

    def wait(self) -> Reading:
        """The drones one control period after the last reading."""

    def verdict(self, scores: Array) -> Array:
        """The referee's final `SCORE`s, corrected where the simulator counted other gates."""

    def follow(self, drone: int, route: Route) -> None:
        """Have the simulator's own Move-On-Spline fly a drone, in place of what flew it."""

    @property
    def following(self) -> Array:
        """Whether each drone's last route is still running."""
