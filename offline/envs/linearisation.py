"""How a decision's outcome changes with the state and the action, by finite differences.

Nudged copies of each drone are flown through the one attitude loop and the one simulator, so no
second, differentiable model of the physics is kept. Yaw is left out, since a network commands
none, and so is the rotors' lag, which is much shorter than a decision. So is any force that a
link adds to the simulator's, as `adapt`'s does: its flights are true, and their slopes are near.

A deviation of the state has the parts `POS` to `COMMAND`. The last command is among them, since it
acts until the next one arrives.
"""

from typing import NamedTuple

import numpy as np

from offline.sim.block import LANES
from offline.sim.link import LocalLink
from offline.sim.simulator import Simulator
from policies.control.attitude import FREE_HEADING, attitude_commands
from policies.controller import View
from policies.firmware import STEP_TICKS
from policies.observations.actions import DECISION_STEPS, to_thrust
from policies.observations.catalog import Observation
from policies.state import STATE
from tracks.base.arrays import Array, Record
from tracks.base.jit import f32, inlined, kernel
from tracks.base.vectors import as_quat, as_vec, put, rotate, turned, unrotate, vec
from tracks.courses import COURSE

POS, VEL, TILT, RATES, COMMAND, ACTION = 0, 3, 6, 8, 10, 13
"""These are the places at which the parts begin: world position and velocity, a turn about body x
and y, the roll and pitch rates, and the commanded rates and throttle. An action follows them."""
_END = ACTION + 3

_NUDGES = np.array(
    [*[0.02] * 3, *[0.04] * 3, *[0.005] * 2, *[0.05] * 2, 0.05, 0.05, -0.01, *[0.005] * 3], "f4"
)
"""They are large enough for float32. The throttle is nudged down, since it is often full."""
_COMMAND_COLUMNS = (0, 1, 3)
_FAR_M = 1e6


class Step(NamedTuple):
    """One decision of n drones, as it would go if nothing were solid.

    Attributes:
        ends: The `STATE`s at its end.
        slopes: The (n, 16, 13) change of the end's deviation with each part of the start's, and
            with each part of the action.
    """

    ends: Array
    slopes: Array


class Linearisation:
    """It linearises the decisions of a link's first `count` drones, a multiple of `LANES`."""

    def __init__(self, link: LocalLink, count: int) -> None:
        open_air = np.zeros((1 + _END - VEL) * count, COURSE)
        open_air["floor"] = np.inf
        open_air["ceiling"] = -np.inf
        self._sim = link.sim
        self._probes = Simulator(link.courses._replace(rows=open_air), link.drone)
        self._count = count

    def step(self, view: View, actions: Array, observation: Observation) -> Step:
        """Linearise the decision that the drones in the view are about to fly."""
        probes = self._probes
        self._copy_and_nudge(view)
        thrust = np.empty((1 + _END - VEL, self._count, 3), np.float32)
        thrust[:] = to_thrust(view, actions, observation.in_leg_axes)
        for part, nudge in enumerate(np.diag(_NUDGES[ACTION:]), ACTION):
            thrust[1 + part - VEL] = to_thrust(view, actions + nudge, observation.in_leg_axes)
        for step in range(DECISION_STEPS):
            if observation.runs_attitude_loop(step):
                states = probes.states()
                commands = attitude_commands(
                    states, thrust.reshape(-1, 3), FREE_HEADING, view.drone
                )
            probes.send(commands)
            probes.advance(STEP_TICKS)
        ends = probes.states().reshape(-1, self._count)
        slopes = _slopes(ends, commands.reshape(-1, self._count, 4))
        ends["pos"][0] += view.states["pos"]
        return Step(ends[0], slopes)

    def _copy_and_nudge(self, view: View) -> None:
        """Make a plain copy of the drones, and then one for each part from `VEL` on."""
        own = self._sim.blocks[: self._count // LANES]
        blocks = self._probes.blocks.reshape(-1, len(own))
        blocks.view(np.float32)[:] = own.view(np.float32)
        # At the origin float32 resolves the least displacement, and nothing is near enough to hit.
        blocks["pos"] = blocks["anchor"] = 0
        blocks["clearance"] = blocks["bottom"] = _FAR_M
        blocks["top"] = -_FAR_M
        copy = dict(enumerate(blocks[1:], VEL))
        for axis, column in enumerate(_COMMAND_COLUMNS):
            copy[VEL + axis]["vel"][:, axis] += _NUDGES[VEL + axis]
            copy[COMMAND + axis]["sent"][:, column] += _NUDGES[COMMAND + axis]
        quats = _nudged(view.states)["quat"].reshape(COMMAND, -1, LANES, 4).swapaxes(2, 3)
        for axis in range(2):
            copy[TILT + axis]["quat"] = quats[TILT + axis]
            copy[RATES + axis]["rates"][:, axis] += _NUDGES[RATES + axis]


def feedback_gains(view: View, observation: Observation, inputs: Array, by_input: Array) -> Array:
    """Return the (n, 10, 3) change of a policy's action with each part of the state that it sees.

    `by_input` is the (3, n, size) change of the action with each of the drones' `inputs`.
    """
    count = len(view.states)
    copies = view.take(np.tile(np.arange(count), COMMAND))
    nudged = observation.observe(copies._replace(states=_nudged(view.states).ravel()))
    return _chain(nudged.reshape(COMMAND, count, -1), inputs, by_input)


@kernel
def _chain(nudged: Array, inputs: Array, by_input: Array) -> Array:
    gains = np.empty((len(inputs), COMMAND, 3), np.float32)
    for i in range(len(inputs)):
        for part in range(COMMAND):
            x = y = z = f32(0)
            for place in range(inputs.shape[1]):
                change = nudged[part, i, place] - inputs[i, place]
                x += change * by_input[0, i, place]
                y += change * by_input[1, i, place]
                z += change * by_input[2, i, place]
            put(gains[i, part], vec(x, y, z) * (f32(1) / _NUDGES[part]))
    return gains


@kernel
def _nudged(states: Array) -> Array:
    """Return a row of the `STATE`s for each part before `COMMAND`, with that part nudged."""
    nudged = np.empty((COMMAND, len(states)), STATE)
    for part, nudge in enumerate(_NUDGES[:COMMAND]):
        for i in range(len(states)):
            nudged[part, i] = states[i]
            state = nudged[part, i]
            if part < VEL:
                state.pos[part - POS] += nudge
            elif part < TILT:
                state.vel[part - VEL] += nudge
            elif part < RATES:
                turn = vec(nudge, 0.0, 0.0) if part == TILT else vec(0.0, nudge, 0.0)
                quat = state.quat
                quat[0], quat[1], quat[2], quat[3] = turned(as_quat(quat), turn)
            else:
                state.rates[part - RATES] += nudge
    return nudged


@inlined
def _put_deviation(
    row: Array, state: Record, command: Array, plain: Record, plain_command: Array
) -> None:
    """Write how a state and its last command deviate from the plain ones, in those body axes."""
    put(row, as_vec(state.pos) - as_vec(plain.pos), POS)
    put(row, as_vec(state.vel) - as_vec(plain.vel), VEL)
    quat = as_quat(state.quat)
    down = unrotate(as_quat(plain.quat), rotate(quat, vec(0.0, 0.0, 1.0)))
    yaw = unrotate(as_quat(plain.quat), rotate(quat, vec(1.0, 0.0, 0.0))).y
    row[TILT] = -down.y
    row[TILT + 1] = down.x
    row[RATES] = state.rates[0] - yaw * state.rates[1] - plain.rates[0]
    row[RATES + 1] = state.rates[1] + yaw * state.rates[0] - plain.rates[1]
    row[COMMAND] = command[0] - yaw * command[1] - plain_command[0]
    row[COMMAND + 1] = command[1] + yaw * command[0] - plain_command[1]
    row[COMMAND + 2] = command[3] - plain_command[3]


@kernel
def _slopes(ends: Array, commands: Array) -> Array:
    """Return a `Step`'s slopes, given the plain copy's row and then those of the nudged ones."""
    slopes = np.zeros((ends.shape[1], _END, ACTION), np.float32)
    for i, plain in enumerate(ends[0]):
        for part in range(POS, VEL):  # A drone flies the same anywhere.
            slopes[i, part, part] = 1
        for part in range(VEL, _END):
            copy = 1 + part - VEL
            row = slopes[i, part]
            _put_deviation(row, ends[copy, i], commands[copy, i], plain, commands[0, i])
            for place in range(ACTION):
                row[place] /= _NUDGES[part]
    return slopes
