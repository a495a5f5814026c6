"""What a policy is shown, and what it answers."""

from typing import NamedTuple, Protocol

from tracks.base.arrays import Array


class View(NamedTuple):
    """N drones and where each is in its race."""

    states: Array
    """(N,) `STATE`."""
    gates: Array
    """`GATE`s of all the courses."""
    courses: Array
    """(N,) `COURSE`."""
    next_gate: Array
    """(N,) the index in `gates` of the gate that each drone must pass next."""

    def take(self, drones: Array) -> "View":
        """The view of the drones with these numbers."""
        states, courses = self.states.take(drones), self.courses.take(drones)
        return View(states, self.gates, courses, self.next_gate.take(drones))


class Policy(Protocol):
    @property
    def period(self) -> int:
        """Control steps from one decision to the next."""

    def thrust(self, view: View) -> Array:
        """(N, 3) float32 thrust vectors in world axes, in newtons."""

    def covers(self, view: View) -> Array:
        """(N,) whether each drone is where this policy knows what to do."""
