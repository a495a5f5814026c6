"""Make up for a slow link: show the policy where the drone will be when its command arrives."""

import math

import numpy as np

from policies.control.attitude import RATE_KP, STEP_S
from policies.controller import View
from policies.drone import GRAVITY, MASS_KG, MAX_THRUST_N, TICK_S, drag_force
from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_quat, as_vec, norm, put, rotate, turned, vec
from tracks.geometry import crossing

TRAINED_LAG_S = 0.01
"""Policies train on this much delay on average, so only the rest is predicted away."""
MAX_LAG_S = 0.3
_RATE_LAG_S, _ROTOR_DELAY_S = 0.021, 0.003
"""The rate loop with our gains, as a first-order lag behind a delay."""


class Predictor:
    def __init__(self, count: int) -> None:
        self._sent = np.zeros((math.ceil(MAX_LAG_S / STEP_S) + 1, count, 4), np.float32)

    def remember(self, commands: Array) -> None:
        self._sent[1:] = self._sent[:-1]
        self._sent[0] = commands

    def ahead(self, view: View, lag_s: float) -> View:
        """`lag_s` runs from when the states were true to when a command sent now will act."""
        states, next_gate = view.states.copy(), view.next_gate.copy()
        _predict(
            view._replace(states=states, next_gate=next_gate), self._sent, min(lag_s, MAX_LAG_S)
        )
        return view._replace(states=states, next_gate=next_gate)


@kernel
def _predict(view: View, sent: Array, lag_s: float) -> None:
    for i, state in enumerate(view.states):
        start, vel = as_vec(state.pos), as_vec(state.vel)
        pos, quat, rates = start, as_quat(state.quat), as_vec(state.rates)
        for tick in range(round((lag_s - TRAINED_LAG_S) / TICK_S)):
            command = sent[int((lag_s + _ROTOR_DELAY_S - (tick + 0.5) * TICK_S) / STEP_S), i]
            error = as_vec(command) - rates
            effort = RATE_KP[0] * abs(error.x) + RATE_KP[1] * abs(error.y)
            thrust = MAX_THRUST_N * command[3] / max(command[3] + effort, 1.0)
            if norm(vel) == 0 and thrust < MASS_KG * GRAVITY:  # on the pad
                continue
            force = rotate(quat, vec(0.0, 0.0, -thrust)) + drag_force(quat, vel)
            vel = vel + (force * (1 / MASS_KG) + vec(0.0, 0.0, GRAVITY)) * TICK_S
            pos = pos + vel * TICK_S
            quat = turned(quat, rates * TICK_S)
            rates = rates + vec(error.x, error.y, 0.0) * (TICK_S / _RATE_LAG_S)
        put(state.pos, pos)
        put(state.vel, vel)
        put(state.rates, rates)
        state.quat[0], state.quat[1], state.quat[2], state.quat[3] = quat
        is_last = view.next_gate[i] == view.courses[i].first + view.courses[i].count - 1
        if not is_last and crossing(view.gates[view.next_gate[i]], start, pos) >= 0:
            view.next_gate[i] += 1
