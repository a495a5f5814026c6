"""Hold-speed transit, which flies a drone into its policy's domain."""

from policies.observations.single_gate import is_upright
from tracks.base.arrays import Record
from tracks.base.jit import inlined
from tracks.base.vectors import Vec, as_vec, norm, unit
from tracks.geometry import locate

_MIN_SPEED_M_S = 5.0
_ENTRY_M = 5.0
"""Transit aims this far in front of the gate."""
_WELL_BEFORE_M = 3.0
_FAR_M = 15.0
"""Farther than this from a gate, transit can head for it from any side."""


@inlined
def transit_can_serve(gate: Record, pos: Vec) -> bool:
    """Return whether a straight flight will do: the gate is far, or upright and well ahead."""
    local = locate(gate, pos)
    return bool(norm(local) > _FAR_M or (is_upright(gate) and local.y < -_WELL_BEFORE_M))


@inlined
def transit_velocity(pos: Vec, gate: Record, speed: float) -> Vec:
    """Return the velocity toward the point in front of the gate."""
    entry = as_vec(gate.centre) - as_vec(gate.heading) * _ENTRY_M
    return unit(entry - pos) * speed


@inlined
def speed_to_hold(vel: Vec) -> float:
    """Return the speed at which transit flies a drone that comes to it with this velocity."""
    return max(norm(vel), _MIN_SPEED_M_S)
