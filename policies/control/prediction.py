"""Make up for a slow link: show the controller where the drone will be when its command acts."""

import math

import numpy as np

from policies.control.attitude import RATE_LAG_S, quickness
from policies.controller import View
from policies.drone import GRAVITY, drag_force
from policies.firmware import STEP_S, TICK_S, RateGains
from tracks.base.arrays import Array
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import as_quat, as_vec, norm, put, rotate, turned, vec
from tracks.geometry import crossing

TRAINED_LAG_S = 0.01
"""Policies train on this much delay on average, so only the rest is predicted away."""

_MAX_LAG_S = 0.3
_ROTOR_DELAY_S = 0.003
"""The rate loop's lag follows this delay."""


class Predictor:
    """Flies the model forward through the commands that are still on their way."""

    def __init__(self, count: int, rate_gains: RateGains) -> None:
        self._rate_gains = rate_gains
        self._sent = np.zeros((math.ceil(_MAX_LAG_S / STEP_S) + 1, count, 4), np.float32)

    def remember(self, commands: Array) -> None:
        """Note the (N, 4) commands that are sent at this step."""
        self._sent[1:] = self._sent[:-1]
        self._sent[0] = commands

    def ahead(self, view: View, lag_s: float) -> View:
        """Return the view as it will be `lag_s` after it was true."""
        lag_s = min(lag_s, _MAX_LAG_S)
        predicted = view._replace(
            states=view.states.copy(),
            next_gate=view.next_gate.copy(),
            time_s=view.time_s + _ticks_ahead(lag_s) * TICK_S,
        )
        _predict(predicted, self._sent, self._rate_gains, lag_s)
        return predicted


@inlined
def _ticks_ahead(lag_s: float) -> int:
    return round((lag_s - TRAINED_LAG_S) / TICK_S)


@kernel
def _predict(view: View, sent: Array, rate_gains: RateGains, lag_s: float) -> None:
    drone = view.drone
    rate_lag_s = RATE_LAG_S / quickness(drone.rotor_lag)
    for i, state in enumerate(view.states):
        start = pos = as_vec(state.pos)
        vel = as_vec(state.vel)
        quat = as_quat(state.quat)
        rates = as_vec(state.rates)
        for tick in range(_ticks_ahead(lag_s)):
            command = sent[int((lag_s + _ROTOR_DELAY_S - (tick + 0.5) * TICK_S) / STEP_S), i]
            error = as_vec(command) - rates
            effort = rate_gains[0] * abs(error.x) + rate_gains[1] * abs(error.y)
            thrust = drone.max_thrust * command[3] / max(command[3] + effort, 1.0)
            if norm(vel) == 0 and thrust < drone.weight:  # It stays on its pad.
                continue
            force = rotate(quat, vec(0.0, 0.0, -thrust)) + drag_force(drone, quat, vel)
            vel = vel + (force * (1 / drone.mass) + vec(0.0, 0.0, GRAVITY)) * TICK_S
            pos = pos + vel * TICK_S
            quat = turned(quat, rates * TICK_S)
            rates = rates + vec(error.x, error.y, 0.0) * (TICK_S / rate_lag_s)
        put(state.pos, pos)
        put(state.vel, vel)
        put(state.rates, rates)
        state.quat[0], state.quat[1], state.quat[2], state.quat[3] = quat
        is_last = view.next_gate[i] == view.courses[i].first + view.courses[i].count - 1
        if not is_last and crossing(view.gates[view.next_gate[i]], start, pos) >= 0:
            view.next_gate[i] += 1
