"""From a view to what the link sends: predict, ask the controller, aid it, and close the loop."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

import numpy as np

from policies.control.aids import MEMORY, Mode, assist, is_own, track_headway
from policies.control.attitude import (
    FREE_HEADING,
    attitude_commands,
    rate_gains,
    thrust_of_throttle,
)
from policies.control.prediction import TRAINED_LAG_S, Predictor
from policies.controller import Command, Controller, Route, View
from policies.firmware import STEP_S, STOCK_RATE_GAINS, RateGains
from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, put


class Aids(Enum):
    """The help that a controller gets."""

    NONE = 0
    TRANSIT = 1
    """Transit flies outside the controller's domain, and a drone is stopped after its race."""
    ALL = 2
    """Recovery steps in too."""


class Output(NamedTuple):
    """One step's orders for N drones. The next step reuses the arrays."""

    modes: Array
    thrust: Array
    """These (N, 3) thrusts were asked for, or they are NaN while routes are flown."""
    commands: Array
    """These (N, 4) body rates and throttles are to be sent, unless there are `routes`."""
    routes: Mapping[int, Route] | None = None


def rate_gains_for(controller: Controller) -> RateGains:
    """Return the rate gains that a controller flies with. ADRL's tracker expects the stock ones."""
    return STOCK_RATE_GAINS if controller.flies_routes else rate_gains(controller.drone)


class Supervisor:
    """Flies N drones through one race each, with one controller."""

    def __init__(
        self, controller: Controller, count: int, aids: Aids, takeoff_height_m: float = 0.0
    ) -> None:
        self._controller = controller
        self._aids = aids
        self._predictor = Predictor(count, rate_gains_for(controller))
        self._memory = np.zeros(count, MEMORY)
        self._memory["gate"] = -1
        self._memory["may_recover"] = aids is Aids.ALL
        self._memory["rejects_disturbances"] = controller.rejects_disturbances
        self._memory["recovers_itself"] = controller.recovers_itself
        self._memory["run_out_s"] = controller.run_out_s
        self._memory["takeoff_m"] = takeoff_height_m
        self._memory["mode"] = Mode.TRANSIT if takeoff_height_m else Mode.POLICY
        self._no_thrust = Command(np.zeros((count, 3), np.float32))
        self._command = self._no_thrust
        self._covered = np.zeros(count, bool)
        self._steps = 0
        self._step_s = controller.period * STEP_S

    @property
    def stalled_s(self) -> Array:
        """For how long each drone that is still racing has come no nearer to its next gate."""
        return self._memory["approach"]["stalled_s"]

    def warm_up(self, view: View) -> None:
        """Run every kernel once, so that none is compiled or loaded on the race clock."""
        count = len(view.states)
        flags = np.zeros(count, bool)
        thrust = thrust_of_throttle(view.states, np.zeros(count, np.float32), view.drone)
        assist(self._memory.copy(), view, flags, flags, flags, thrust)
        commands = attitude_commands(view.states, thrust, FREE_HEADING, view.drone)
        _keep_own_rates(commands, self._memory, thrust, np.zeros(count, np.float32))
        self._predictor.ahead(view, TRAINED_LAG_S)
        if self._controller.flies_routes:
            track_headway(self._memory.copy(), view)
        self._controller.warm_up(view._replace(step_s=self._step_s))

    def step(self, view: View, touched: Array, done: Array, lag_s: float = 0.0) -> Output:
        """Return this step's orders. The drones that are `done` are brought to a stop.

        `lag_s` runs from when the view was true until a command that is sent now will act.
        """
        if lag_s > TRAINED_LAG_S and self._command.routes is None:
            view = self._predictor.ahead(view, lag_s)
        step = self._steps
        self._steps += 1
        is_new = step % self._controller.period == 0
        if done.all() and self._memory["run_out_s"].max() <= 0:
            self._command = self._no_thrust
        elif is_new:
            overruled = self._memory["mode"] != Mode.POLICY.value
            view = view._replace(overruled=overruled, step=step, step_s=self._step_s)
            self._command = self._controller.command(view)
            self._covered = self._controller.covers(view)
        if self._command.routes is not None:
            track_headway(self._memory, view)
            return _route_output(self._command.routes if is_new else {}, done)
        output = self._rate_output(view, touched, done)
        self._predictor.remember(output.commands)
        return output

    def _rate_output(self, view: View, touched: Array, done: Array) -> Output:
        command = self._command
        if command.thrust is None:
            assert command.throttle is not None
            thrust = thrust_of_throttle(view.states, command.throttle, view.drone)
        else:
            thrust = command.thrust.copy()
        if self._aids is not Aids.NONE:
            assist(self._memory, view, self._covered, touched, done, thrust)
        modes = self._memory["mode"]
        heading = FREE_HEADING if command.heading is None else command.heading
        commands = attitude_commands(view.states, thrust, heading, view.drone)
        if command.rates is not None and command.throttle is not None:
            _keep_own_rates(commands, self._memory, command.rates, command.throttle)
        return Output(modes, thrust, commands)


@kernel
def _keep_own_rates(commands: Array, memories: Array, rates: Array, throttle: Array) -> None:
    """Put the controller's own rates and throttle in the commands of the drones that it flies."""
    for i, memory in enumerate(memories):
        if is_own(memory):
            put(commands[i], as_vec(rates[i]))
            commands[i, 3] = throttle[i]


def _route_output(routes: Mapping[int, Route], done: Array) -> Output:
    """The simulator flies a route itself, so no aid can step in."""
    count = len(done)
    return Output(
        np.where(done, Mode.STOP, Mode.POLICY),
        np.full((count, 3), np.nan),
        np.full((count, 4), np.nan),
        {drone: route for drone, route in routes.items() if not done[drone]},
    )
