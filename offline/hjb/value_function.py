"""The solution of the HJB equation as a function that can be asked about any state."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from offline.hjb.solver import Solution
from offline.hjb.target import AVOID_COST
from policies.controller import View, checked_view
from policies.observations import single_gate
from policies.table import AXES, CORNERS, find_cell
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.jit import kernel
from tracks.base.values import checked_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIFFERENCE_STEP = 0.02
_PLOTTED_STATE = {"x": 0.0, "y": -5.0, "z": 0.0, "vx": 0.0, "vy": 8.0, "vz": 0.0}
_PLOT_POINTS = 160


class ValueFunction:
    """The expected time to the next gate plus the terminal cost, and the thrust that gets it.

    Each method takes a `View`, or gate-frame states of shape (..., 6). Those are x, y, z, vx, vy
    and vz in SI units, with the gate stood upright at the origin, flown along +y, and z down.
    A state outside the grid is taken to be at its nearest edge.

    Attributes:
        axes: The grid's nodes along each of the six coordinates.
        values: The value at each node, in seconds.
    """

    def __init__(self, solution: Solution) -> None:
        self.axes = solution.policy.axes
        self.values = np.ascontiguousarray(solution.values)
        self._policy = solution.policy

    def value(self, where: View | ArrayLike) -> Array:
        """Return the value in seconds. A certain crash is worth 10, and the time until it."""
        states = _states(where)
        values = _interpolate(self.axes, self.values.ravel(), states.reshape(-1, len(AXES)))
        return values.reshape(states.shape[:-1])

    def gradient(self, where: View | ArrayLike) -> Array:
        """Return the value's six slopes, by position and then by velocity.

        For a `View` they are in world axes. Along a coordinate that is off the grid, it is zero.
        """
        lows, highs = self._bounds()
        steps = _DIFFERENCE_STEP * np.eye(len(AXES), dtype=np.float32)
        states = _states(where)[..., None, :]
        after = np.clip(states + steps, lows, highs)
        before = np.clip(states - steps, lows, highs)
        spans = np.maximum((after - before).sum(axis=-1), 1e-6)
        slopes = np.asarray((self.value(after) - self.value(before)) / spans, np.float32)
        return single_gate.slopes_in_world(where, slopes) if isinstance(where, View) else slopes

    def thrust(self, where: View | ArrayLike) -> Array:
        """Return the best thrust vectors in newtons. For a `View` they are in world axes."""
        if isinstance(where, View):
            return self._policy.thrust(checked_view(where))
        states = _states(where)
        return self._policy.look_up(states.reshape(-1, len(AXES))).reshape(*states.shape[:-1], 3)

    def covers(self, where: View | ArrayLike) -> Array:
        """Return whether each position and velocity is on the grid, before an upright gate."""
        lows, highs = self._bounds()
        states = _states(where)
        is_on_grid: Array = ((lows <= states) & (states <= highs)).all(axis=-1)
        return is_on_grid & self._policy.covers(where) if isinstance(where, View) else is_on_grid

    def _bounds(self) -> Array:
        return np.array([(axis[0], axis[-1]) for axis in self.axes]).T

    def plot(self, across: str = "y", up: str = "x", **fixed: float) -> "Figure":
        """Draw the value over two coordinates. This needs the `pictures` extra.

        The others are given by name, as in `plot("y", "z", vy=12)`. By default the point is on the
        gate's axis, 5 m in front of it, at 8 m/s. Save the figure with its `savefig`.
        """
        require("matplotlib", "pictures")
        from matplotlib.figure import Figure

        names = [across, up, *fixed]
        if not all(name in AXES for name in names) or len(set(names)) < len(names):
            raise InputError(f"Name each coordinate at most once, from {', '.join(AXES)}.")
        state = _PLOTTED_STATE | {
            name: checked_number(name, value, -1e3, 1e3) for name, value in fixed.items()
        }
        plotted = (self.axes[AXES.index(name)] for name in (across, up))
        mesh = np.meshgrid(*(np.linspace(axis[0], axis[-1], _PLOT_POINTS) for axis in plotted))
        columns: dict[str, ArrayLike] = {**state, across: mesh[0], up: mesh[1]}
        values = self.value(np.stack(np.broadcast_arrays(*(columns[name] for name in AXES)), -1))

        figure = Figure(figsize=(7, 5), layout="constrained")
        axes = figure.subplots()
        colours = axes.pcolormesh(*mesh, values, vmin=0, vmax=AVOID_COST)
        figure.colorbar(colours, label="time to the gate plus terminal cost (s)")
        held = (f"{name} = {state[name]:g}" for name in AXES if name not in (across, up))
        axes.set(xlabel=_with_unit(across), ylabel=_with_unit(up), title=", ".join(held))
        axes.yaxis.set_inverted(up.endswith("z"))
        return figure


def _with_unit(name: str) -> str:
    return f"{name} (m/s)" if name.startswith("v") else f"{name} (m)"


def _states(where: View | ArrayLike) -> Array:
    if isinstance(where, View):
        return single_gate.rescaled_states(checked_view(where))
    wanted = f"Give a View, or finite states of shape (..., 6) that hold {', '.join(AXES)}."
    try:
        states = np.array(where, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(wanted) from error
    if states.shape[-1:] != (len(AXES),) or not np.isfinite(states).all():
        raise InputError(wanted)
    return states


@kernel
def _interpolate(axes: tuple[Array, ...], values: Array, states: Array) -> Array:
    blended = np.zeros(len(states), np.float32)
    nodes = np.empty(CORNERS, np.int64)
    weights = np.empty(CORNERS, np.float32)
    for i, state in enumerate(states):
        find_cell(axes, state, nodes, weights)
        for corner in range(CORNERS):
            blended[i] += weights[corner] * values[nodes[corner]]
    return blended
