"""The one interface between the race loop and whatever flies: a view in, and a command out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_S
from policies.state import STATE
from tracks.base.arrays import Array, Record, read_only
from tracks.base.errors import InputError
from tracks.base.values import describe
from tracks.courses import COURSE, GATE
from tracks.scenery import NO_SCENERY
from tracks.space import Point


class View(NamedTuple):
    """What is believed about N drones and their races. World axes are north, east and down.

    Attributes:
        states: N rows of `pos` (m), `vel` (m/s), `quat` (w, x, y, z) and body `rates` (rad/s).
        gates: Read-only rows of `centre`, the axes `across`, `normal` and `down`, and `half_size`.
        courses: N read-only rows of `first` and `count`, which pick that drone's gates, and of
            `floor`, `ceiling` and `pad`.
        next_gate: The N indices in `gates` of the gate that each drone must pass next.
        drone: The controller's model of the drone: `mass`, `weight`, `max_thrust`, `inertia`,
            `arm`, `rotor_lag`, `drag` and `radius`, in SI units.
        time_s: Simulated seconds since the start.
        on_route: N flags that say whether each drone's last route is still being flown.
        overruled: N flags that say whether an aid, and not the controller, flew the last step.
        is_real_time: Whether the race goes on while the controller thinks.
        step: The number of control steps since the start.
        step_s: The seconds for which the command will stand, which is 21 ms times the `period`.
        scenery: The read-only trees of the known obstacles. A course's own are `node_count` rows
            from `first_node`, and those whose `span` is 1 each hold an obstacle as their `box`.
    """

    states: Array
    gates: Array
    courses: Array
    next_gate: Array
    drone: Record = ADRL_DRONE.parameters()
    time_s: float = 0.0
    on_route: Array = np.zeros(0, bool)
    overruled: Array = np.zeros(0, bool)
    is_real_time: bool = False
    step: int = 0
    step_s: float = STEP_S
    scenery: Array = read_only(NO_SCENERY)

    def take(self, drones: Array) -> "View":
        """Return the view of the drones with these numbers."""
        return self._replace(
            states=self.states.take(drones),
            courses=read_only(self.courses.take(drones)),
            next_gate=self.next_gate.take(drones),
            on_route=self.on_route.take(drones) if len(self.on_route) else self.on_route,
            overruled=self.overruled.take(drones) if len(self.overruled) else self.overruled,
        )


def checked_view(view: object) -> View:
    """Return a view that a user passes in, if kernels can index it. They check no bounds."""
    if not isinstance(view, View):
        raise InputError(f"view is {describe(view)}. Give the View that a controller is shown.")
    kinds = tuple(getattr(part, "dtype", None) for part in (view.states, view.gates, view.courses))
    if kinds != (STATE, GATE, COURSE):
        raise InputError("A view's states, gates and courses must keep the types that they had.")
    next_gate = np.asarray(view.next_gate)
    if not view.states.shape == view.courses.shape == next_gate.shape == (next_gate.size,):
        raise InputError(
            "A view's states, courses and next_gate must each have a row for every drone. "
            "view.take(indices) repeats or picks drones in all three."
        )
    first = view.courses["first"]
    stop = first + view.courses["count"]
    is_on_course = (first >= 0) & (first <= next_gate) & (next_gate < stop)
    if next_gate.dtype.kind != "i" or not (is_on_course & (stop <= len(view.gates))).all():
        raise InputError("A view's next_gate must be the index of a gate of that drone's course.")
    return view


class Route(NamedTuple):
    """The arguments of ADRL's `moveOnSpline`, or with `velocities` those of its other form.

    Waypoints are in world axes and metres. The limits are in m/s and m/s².
    """

    waypoints: Sequence[Point]
    vel_max: float
    acc_max: float
    add_position: bool = True
    add_velocity: bool = True
    add_acceleration: bool = False
    replan_from_lookahead: bool = False
    lookahead_s: float = 1.0
    velocities: Sequence[Point] | None = None


class Command(NamedTuple):
    """What N drones are to do. Give `thrust`, or `rates` with `throttle`, or `routes`.

    Attributes:
        thrust: (N, 3) thrust vectors in world axes and newtons, for the attitude loop to chase.
        heading: With `thrust`, N directions for the nose, in radians from north toward east.
            Where it is absent or NaN, the nose is left alone.
        rates: (N, 3) body rates in rad/s, about the forward, right and down axes.
        throttle: With `rates`, N rotor signals from 0 to 1.
        routes: A new `Route` for each drone that needs one, by the drone's number. The
            simulator's own Move-On-Spline flies it, and the others keep theirs.
    """

    thrust: Array | None = None
    heading: Array | None = None
    rates: Array | None = None
    throttle: Array | None = None
    routes: Mapping[int, Route] | None = None


def rate_command(commands: Array) -> Command:
    """Return (N, 4) body rates and throttles as a `Command`."""
    return Command(rates=commands[:, :3].copy(), throttle=commands[:, 3].copy())


class Controller(ABC):
    """Whatever flies N drones through one race each. Only `command` must be written.

    Attributes:
        period: The number of control steps, of 21 ms each, for which a command stands.
        drone: The drone that the controller takes itself to be flying. The attitude loop and the
            aids use the same model.
        rejects_disturbances: Whether the estimate of the force that the model leaves out is taken
            off its thrust, as it is off an aid's.
        recovers_itself: Whether it finds its own way back after a contact or a missed gate.
            Recovery then steps in only if it stalls, or hits an obstacle or the start box.
        run_out_s: For how long past the last gate its commands stay safe. A drone that finishes
            in a dive is left to it for up to this long, and is only then brought to a stop.
        flies_routes: Whether it leaves the flying to the simulator, which then keeps its stock
            gains and needs no quick link.
    """

    period: int = 1
    drone: Drone = ADRL_DRONE
    rejects_disturbances: bool = False
    recovers_itself: bool = False
    run_out_s: float = 0.0
    flies_routes: bool = False

    def reset(self) -> None:  # noqa: B027
        """Forget the last race. This is called before each race, or batch of races."""

    @abstractmethod
    def command(self, view: View) -> Command:
        """Return what the drones are to do for the next `period` steps."""

    def covers(self, view: View) -> Array:
        """Return whether each drone is where this controller knows what to do."""
        return np.ones(len(view.states), bool)

    def for_drone(self, drone: Drone) -> "Controller":
        """Return the controller to race this drone with. A trained one keeps its own model."""
        return self

    def warm_up(self, view: View) -> None:  # noqa: B027
        """Do slow preparation, such as compiling, before the race clock starts.

        The view shows the drones on their pads. `reset` is called afterwards.
        """


class ThrustPolicy(Controller):
    """A controller without memory, which answers every view with thrust vectors."""

    @abstractmethod
    def thrust(self, view: View) -> Array:
        """Return (N, 3) float32 thrust vectors, in world axes and newtons."""

    def command(self, view: View) -> Command:
        """Return the thrust as a command that leaves the nose alone."""
        return Command(self.thrust(view))

    def warm_up(self, view: View) -> None:
        """Compile the policy's kernels by calling it."""
        self.thrust(view)
        self.covers(view)
