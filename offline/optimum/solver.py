"""The time-optimal lap, by direct collocation with CasADi and IPOPT.

The model is a point mass whose thrust may point anywhere at once, with the drone's drag along the
thrust axis and, across it, that of its best heading. It must cross each gate's plane forwards,
with its centre inside the opening less its radius. Frames, the floor and attitude dynamics are
left out, so no real lap can be as fast. The optimum found is a local one.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import casadi
import numpy as np

from offline.optimum.interruption import deferring_ctrl_c
from policies.drone import ADRL_DRONE, GRAVITY, Drone, air_density, quadratic_drag
from tracks.base.arrays import Array
from tracks.base.errors import InputError, RacerError
from tracks.courses import pack_gates
from tracks.track import Track

_INTERVALS_PER_LEG = 12
_METRES_PER_INTERVAL = 3.0
"""A leg too long for `_INTERVALS_PER_LEG` of these gets more."""
_LONGEST_STRETCH_M = 15_000.0
"""Setting up a longer one would take many seconds, in which CasADi heeds no Ctrl-C."""
_BEST_HEADING = 0.8
"""Drag is per axis, so flying 45° off the nose cuts it to about this part of the forward drag."""
_LEAST_CROSSING_M_S = 0.1
_WHOLE_GATES = 40
"""A track of up to this many gates is solved at once."""
_SEEN_GATES = 16
_KEPT_GATES = 12
"""A longer one is solved `_SEEN_GATES` at a time, of which the way through this many is kept."""
_GUESSED_SPEEDS_M_S = (8.0, 4.0, 12.0)


class Lap(NamedTuple):
    """A lap with one row for each collocation node, in world axes and SI units."""

    times: Array
    positions: Array
    velocities: Array
    thrusts: Array
    next_gate: Array

    @property
    def time_s(self) -> float:
        """The time at the last gate."""
        return float(self.times[-1])


def _acceleration(drone: Drone) -> casadi.Function:
    """Return the acceleration as a function of velocity, height, unit thrust axis and throttle."""
    vel, z, axis, throttle = (casadi.SX.sym("", size) for size in (3, 1, 3, 1))
    relative_density = 1 + z * (air_density(0) - air_density(-100)) / 100 / air_density(0)

    def drag_per_density(area_m2: float, airspeed: Any) -> Any:
        smooth_speed = casadi.sqrt(casadi.sumsqr(airspeed) + 1e-2)  # IPOPT needs derivatives.
        return quadratic_drag(area_m2, airspeed, smooth_speed)

    forward_m2, _, axial_m2 = (coefficient / air_density(0) for coefficient in drone.drag)
    airspeed = vel - np.array(drone.wind)
    along = casadi.dot(airspeed, axis)
    across = airspeed - along * axis
    drag = drag_per_density(axial_m2, along) * axis
    drag += drag_per_density(_BEST_HEADING * forward_m2, across)
    force = drone.max_thrust * throttle * axis + air_density(0) * drag
    acceleration = relative_density * force / drone.mass + np.array([0, 0, GRAVITY])
    return casadi.Function("acceleration", [vel, z, axis, throttle], [acceleration])


def _stretches(gates: int) -> list[slice]:
    """Return the gates of each solve. In a long track, each looks some gates beyond its end."""
    if gates <= _WHOLE_GATES:
        return [slice(0, gates)]
    firsts = range(0, max(gates - _SEEN_GATES, 0) + _KEPT_GATES, _KEPT_GATES)
    return [slice(first, min(first + _SEEN_GATES, gates)) for first in firsts]


def warn_of_obstacles(tracks: Sequence[Track]) -> None:
    """Say that the optimum is only a bound, if any of these tracks has obstacles."""
    if any(track.obstacles for track in tracks):
        warnings.warn("The optimum ignores obstacles, and may fly through them.", stacklevel=1)


def check_solvable(track: Track) -> None:
    """Refuse a track whose gates are too far apart to solve."""
    points = np.array([track.start.position, *(gate.position for gate in track.passes)])
    legs_m = np.linalg.norm(np.diff(points, axis=0), axis=1)
    for stretch in _stretches(len(legs_m)):
        if (length_m := legs_m[stretch].sum()) > _LONGEST_STRETCH_M:
            raise InputError(
                f"Gates {stretch.start + 1} to {stretch.stop} of {track.name} take "
                f"{length_m / 1000:.1f} km, and the optimum is solved for at most "
                f"{_LONGEST_STRETCH_M / 1000:g} km at once. Check that the track is in metres."
            )


def optimal_lap(
    track: Track,
    drone: Drone = ADRL_DRONE,
    on_progress: Callable[[float, str], None] = lambda gates, note: None,
) -> Lap:
    """Solve for the fastest lap, a stretch at a time if the track is long.

    `on_progress` gets the number of gates solved and a note, at each of IPOPT's iterations.
    """
    check_solvable(track)
    gates = pack_gates(track.passes)
    parts: list[list[Array]] = []
    time_s = 0.0
    position = np.array(track.start.position)
    velocity = np.zeros(3)
    for stretch in _stretches(len(gates)):
        first = stretch.start
        lap = _solve(gates[stretch], position, velocity, drone, partial(on_progress, first))
        if lap is None:
            raise RacerError(
                f"IPOPT found no lap of {track.name}. Check that this drone can fly it."
            )
        lap = lap._replace(times=lap.times + time_s, next_gate=lap.next_gate + first)
        if stretch.stop == len(gates):
            parts.append(list(lap))
        else:
            end = int(np.searchsorted(lap.next_gate, first + _KEPT_GATES))
            parts.append([column[:end] for column in lap])
            time_s = lap.times[end]
            position = lap.positions[end]
            velocity = lap.velocities[end]
    on_progress(len(gates), "")
    return Lap(*map(np.concatenate, zip(*parts, strict=True)))


def _solve(
    gates: Array, position: Array, velocity: Array, drone: Drone, show: Callable[[str], None]
) -> Lap | None:
    """Solve one stretch, showing progress and heeding Ctrl-C at each of IPOPT's iterations."""
    with deferring_ctrl_c() as check_ctrl_c:

        def on_iteration(guess: int, iteration: int) -> None:
            check_ctrl_c()
            show(f"guess {guess} of {len(_GUESSED_SPEEDS_M_S)}, iteration {iteration}")

        return _collocate(gates, position, velocity, drone, on_iteration)


def _collocate(
    gates: Array,
    position: Array,
    velocity: Array,
    drone: Drone,
    on_iteration: Callable[[int, int], None],
) -> Lap | None:
    """Return the fastest way through the gates from this state, or None if IPOPT finds none."""
    points = np.vstack([position, gates["centre"]]).astype(float)
    lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    counts = np.maximum(_INTERVALS_PER_LEG, np.ceil(lengths / _METRES_PER_INTERVAL)).astype(int)
    leg_of = np.repeat(np.arange(len(gates)), counts)
    at_gate = np.cumsum(counts)
    size = len(leg_of)

    problem = casadi.Opti()
    pos = problem.variable(3, size + 1)
    vel = problem.variable(3, size + 1)
    axis = problem.variable(3, size)
    throttle = problem.variable(1, size)
    leg_s = problem.variable(1, len(gates))
    step_s = (leg_s / counts[None, :])[0, leg_of.tolist()]
    dt = casadi.repmat(step_s, 3, 1)

    # The implicit midpoint rule is exact for a constant acceleration.
    mid_vel = (vel[:, 1:] + vel[:, :-1]) / 2
    mid_z = (pos[2, 1:] + pos[2, :-1]) / 2
    acceleration = _acceleration(drone).map(size)(mid_vel, mid_z, axis, throttle)
    problem.minimize(casadi.sum2(leg_s))
    problem.subject_to([pos[:, 0] == points[0], vel[:, 0] == velocity])
    problem.subject_to(pos[:, 1:] == pos[:, :-1] + dt * mid_vel)
    problem.subject_to(vel[:, 1:] == vel[:, :-1] + dt * acceleration)
    problem.subject_to(casadi.sum1(axis**2) == 1)
    problem.subject_to(problem.bounded(0, throttle, 1))
    problem.subject_to(leg_s >= 0.01)

    def along(direction: str, vectors: casadi.MX) -> casadi.MX:
        return casadi.sum1(vectors * gates[direction].T.astype(float))

    offset = pos[:, at_gate.tolist()] - points[1:].T
    free = gates["half_size"].T.astype(float) - drone.radius
    problem.subject_to(along("normal", offset) == 0)
    problem.subject_to(problem.bounded(-free[:1], along("across", offset), free[:1]))
    problem.subject_to(problem.bounded(-free[2:], along("down", offset), free[2:]))
    problem.subject_to(along("normal", vel[:, at_gate.tolist()]) >= _LEAST_CROSSING_M_S)

    options: dict[str, Any] = {
        "print_level": 0,
        "sb": "yes",
        "max_iter": 1000,
        "tol": 1e-5,
        "mu_strategy": "adaptive",
    }
    problem.solver(
        "ipopt", {"print_time": False, "expand": True, "detect_simple_bounds": True}, options
    )
    line = np.array([np.interp(range(size + 1), [0, *at_gate], column) for column in points.T])
    directions = (np.diff(points, axis=0) / np.maximum(lengths, 1e-6)[:, None])[[0, *leg_of]].T
    for guess, speed in enumerate(_GUESSED_SPEEDS_M_S, 1):
        on_iteration(guess, 0)
        problem.callback(partial(on_iteration, guess))
        problem.set_initial(pos, line)
        problem.set_initial(vel, speed * directions)
        problem.set_initial(axis, np.tile([[0], [0], [-1]], size))
        problem.set_initial(throttle, 0.8)
        problem.set_initial(leg_s, 0.2 + lengths / speed)
        try:
            value: Any = problem.solve().value
        except RuntimeError:
            continue
        thrusts = (value(axis) * value(throttle)).T * drone.max_thrust
        return Lap(
            times=np.cumsum([0, *value(step_s)]),
            positions=value(pos).T,
            velocities=value(vel).T,
            thrusts=np.vstack([thrusts, thrusts[-1]]),
            next_gate=np.array([*leg_of, len(gates)]),
        )
    return None
