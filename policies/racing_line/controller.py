"""`racing-line`: plan the quickest line for the known gates and obstacles, and track it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate

import numpy as np

from policies.controller import Command, Controller, View, rate_command
from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_S
from policies.racing_line.estimator import prior_estimates
from policies.racing_line.line import Line, gates_of
from policies.racing_line.margins import SAFE, TIGHT
from policies.racing_line.model import Model
from policies.racing_line.replanning import bridge, upset_drones, way_back
from policies.racing_line.tracker import PROGRESS, track
from tracks.base.arrays import Array
from tracks.scenery import own_tree

_PLANNING_THREAD = ThreadPoolExecutor(1, "planner")
_LEAST_BETWEEN_PLANS_S = 0.25


class RacingLine(Controller):
    """Flies each drone along a line that is planned for its course, and plans again if it must.

    Args:
        drone: The drone that the lines are for.
        lines: Lines that are planned already, as by rehearsal. Any other course gets a line with
            wide margins when it is first seen. A drone whose line does not fit stays on its pad.
        replans: Whether a drone that is thrown off its line gets a new one.
    """

    recovers_itself = True
    run_out_s = 0.6

    def __init__(
        self, drone: Drone = ADRL_DRONE, lines: Iterable[Line] = (), replans: bool = True
    ) -> None:
        self.drone = drone
        self._replans = replans
        self._known: dict[tuple[bytes, bytes], list[Line]] = defaultdict(list)
        for line in lines:
            self._known[line.space.gates.tobytes(), line.space.scenery.tobytes()].append(line)
        self._flight: _Flight | None = None

    def for_drone(self, drone: Drone) -> "RacingLine":
        """Return a controller that plans for this drone."""
        return self if drone == self.drone else RacingLine(drone)

    def reset(self) -> None:
        """Forget the last race, but not the lines."""
        self._flight = None

    def warm_up(self, view: View) -> None:
        """Plan the lines that are missing, and run the tracker once."""
        self.reset()
        self.command(view)

    def command(self, view: View) -> Command:
        """Return the body rates and throttle that keep each drone on its line."""
        if self._flight is None:
            if view.drone != self.drone.parameters():  # Another controller is calling this one.
                self.drone = Drone.with_parameters(view.drone)
                self._known.clear()
            self._flight = _Flight(self._lines_for(view), self.drone, view.courses["pad"])
        return rate_command(self._flight.step(view, self._replans))

    @property
    def progress(self) -> Array:
        """Each drone's `PROGRESS` along its line, once a race has begun."""
        assert self._flight
        return self._flight.progress

    def _lines_for(self, view: View) -> list[Line]:
        lines_through: dict[int, list[Line]] = {}
        lines = []
        for course in view.courses:
            if course["first"] not in lines_through:
                gates = gates_of(view.gates, course)
                tree = own_tree(view.scenery, course)
                lines_through[course["first"]] = self._known[gates.tobytes(), tree.tobytes()]
            known = lines_through[course["first"]]
            line = next((line for line in known if line.suits(course)), None)
            if line is None:
                line = Line.plan(view.gates, view.scenery, course, self.drone, SAFE)
                if line.unfit_leg is not None:
                    line = Line.plan(view.gates, view.scenery, course, self.drone, TIGHT)
                known.append(line)
            lines.append(line)
        return lines


class _Flight:
    """One race for each drone: its line, its place on that line, and its estimate of itself."""

    def __init__(self, lines: Sequence[Line], drone: Drone, pads: Array) -> None:
        count = len(lines)
        self.progress = np.zeros(count, PROGRESS)
        self.progress["headway"] = 1
        self.progress["offset"] = pads - [line.space.course["pad"] for line in lines]
        self._grounded = np.flatnonzero([line.unfit_leg is not None for line in lines])
        self._planned = lines
        self._flown = list(lines)
        self._model = Model.of(drone)
        self._estimates = prior_estimates(count)
        self._pending: dict[int, Future[Line]] = {}
        self._free_from_s = np.zeros(count)
        self._free_from_s[self._grounded] = np.inf
        self._upset_gates = np.full(count, -1)
        self._upsets = np.zeros(count, int)
        self._pack()

    def step(self, view: View, replans: bool) -> Array:
        """Return the (N, 4) commands, and begin or take up new lines."""
        if ready := [drone for drone, plan in self._pending.items() if plan.done()]:
            for drone in ready:
                self._flown[drone] = self._pending.pop(drone).result()
            self._pack()
        commands = track(view, self._samples, self.progress, self._estimates, self._model)
        if len(self._grounded):
            commands[self._grounded] = 0
        if replans and len(upset := upset_drones(view, self.progress, self._free_from_s)):
            for drone in upset.tolist():
                self._replan(view, drone)
            self._pack()
        return commands

    def _replan(self, view: View, drone: int) -> None:
        if drone in self._pending:
            return
        gate = int(view.next_gate[drone] - view.courses["first"][drone])
        self._upsets[drone] = self._upsets[drone] + 1 if self._upset_gates[drone] == gate else 1
        self._upset_gates[drone] = gate
        self._free_from_s[drone] = view.time_s + _LEAST_BETWEEN_PLANS_S
        planned = self._planned[drone]
        state = view.states.view(np.recarray)[drone]
        bridged = bridge(planned, state, self.progress["throttle"][drone], gate)
        self._flown[drone] = bridged
        self.progress["time_s"][drone] = STEP_S
        self.progress["headway"][drone] = 1
        self.progress["offset"][drone] = 0
        plan = _PLANNING_THREAD.submit(_sampled_way_back, planned, bridged, self._upsets[drone])
        self._pending[drone] = plan
        if not view.is_real_time:  # The race waits, so it comes out the same on any machine.
            plan.result()

    def _pack(self) -> None:
        """Lay the lines' samples end to end, each line once."""
        lines = {id(line): line for line in self._flown}
        counts = {key: len(line.samples) for key, line in lines.items()}
        firsts = dict(zip(lines, accumulate(counts.values(), initial=0), strict=False))
        self._samples = np.concatenate([line.samples for line in lines.values()])
        self.progress["first"] = [firsts[id(line)] for line in self._flown]
        self.progress["count"] = [counts[id(line)] for line in self._flown]


def _sampled_way_back(planned: Line, bridged: Line, upsets: int) -> Line:
    line = way_back(planned, bridged, upsets)
    _ = line.samples  # This is done here, so that the control loop need not.
    return line
