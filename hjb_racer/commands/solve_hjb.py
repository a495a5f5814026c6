"""`solve_hjb`: solve the Hamilton-Jacobi-Bellman equation, and return its value function."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from hjb_racer.arguments import DroneChoice, as_drone
from offline.hjb.problem import MAX_TILT_DEG, Problem
from offline.hjb.settings import HjbSettings
from offline.hjb.solver import check_fits_in_memory, solve_showing_progress
from offline.hjb.target import Target
from offline.hjb.value_function import ValueFunction
from policies.drone import ADRL_DRONE
from tracks.base.values import checked_number, checked_vector

_TARGET = Target()
_COARSEST_SOUND_GRID = 0.5


def solve_hjb(
    drone: DroneChoice | None = None,
    *,
    grid: float = 1.0,
    sigma: float = Problem.sigma,
    drag_per_m: float | None = None,
    max_tilt_deg: float = MAX_TILT_DEG,
    half_size_m: float = _TARGET.half_size_m,
    off_centre_s_per_m: float = _TARGET.off_centre_s_per_m,
    max_speed_m_s: Sequence[float] = _TARGET.max_speed_m_s,
    overspeed_s_per_m_s: float = _TARGET.overspeed_s_per_m_s,
) -> ValueFunction:
    """Solve for a noisy point mass's least expected time through one gate, on all cores.

    Args:
        drone: The `Drone`, or a drone file, whose thrust, mass, drag and radius the point has.
        grid: The number of nodes on each of the six axes is multiplied by this. Under 0.5 the
            values can be off by a factor of two, which gets a warning.
        sigma: The noise on each velocity, in m/s per root second.
        drag_per_m: The drag's deceleration for each (m/s)². By default it follows from the drone.
        max_tilt_deg: How far the thrust may tilt from the vertical.
        half_size_m: It costs nothing to cross the gate this near to its axis.
        off_centre_s_per_m: The cost in seconds of each metre beyond that.
        max_speed_m_s: It costs nothing to cross at up to these speeds sideways, forward and down.
        overspeed_s_per_m_s: The cost in seconds of each m/s beyond them.

    Returns:
        The value function, which also gives its gradient, the best thrust, and plots.
    """
    sideways, forward, down = (
        checked_number("Each of max_speed_m_s", speed, 0, 1000)
        for speed in checked_vector("max_speed_m_s", max_speed_m_s, 3, 1000)
    )
    target = Target(
        checked_number("half_size_m", half_size_m, 0, 10),
        checked_number("off_centre_s_per_m", off_centre_s_per_m, 0, 1000),
        (sideways, forward, down),
        checked_number("overspeed_s_per_m_s", overspeed_s_per_m_s, 0, 1000),
    )
    settings = HjbSettings(
        grid=checked_number("grid", grid, 0.2, 100),
        sigma=checked_number("sigma", sigma, 0, 10),
        max_tilt_deg=checked_number("max_tilt_deg", max_tilt_deg, 1, 89),
        target=target,
    )
    problem = settings.problem(as_drone(drone) or ADRL_DRONE)
    if drag_per_m is not None:
        problem = replace(problem, drag_per_m=checked_number("drag_per_m", drag_per_m, 0, 0.5))
    check_fits_in_memory(problem)
    if grid < _COARSEST_SOUND_GRID:
        warnings.warn(f"With grid={grid:g} the values can be off by a factor of two.", stacklevel=2)
    return ValueFunction(solve_showing_progress(problem))
