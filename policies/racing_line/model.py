"""The drone as the planner sees it: a point whose path fixes its thrust and its thrust axis.

A quadrotor is differentially flat even with AirSim's drag, because the large term lies along the
thrust axis. With the small sideways drag k, the force F = a − g + k |v| v gives the axis
b = F / |F|. With u = v · b, the thrust is then |F| + k_z u |u| − k |v| u. All are for each kg.
"""

from typing import NamedTuple

from policies.drone import GRAVITY, Drone, quadratic_drag
from tracks.base.jit import f32, inlined
from tracks.base.vectors import Vec, dot, norm, vec

_NOSE_EFFICIENCY = 0.74
"""Drag acts on each body axis by itself, so flying 45° off the nose leaves about this part."""
_TURN_TOLL = 1.0
"""At full throttle the mixer pays for torque with thrust. A swing of the axis through a radian or
two costs about this many times the roll and pitch inertia, times its rate squared, over the arm."""


class Model(NamedTuple):
    """A drone's greatest thrust and its two drag coefficients, for each kg, and the wind."""

    max_thrust: float
    sideways_drag: float
    axial_drag: float
    wind: Vec
    turn_toll: float
    """Turning the thrust axis at 1 rad/s takes this part of the thrust, and at 2 four times it."""

    @property
    def hover_share(self) -> float:
        """The part of the thrust that carries the weight."""
        return GRAVITY / self.max_thrust

    @classmethod
    def of(cls, drone: Drone) -> "Model":
        """Return the model of this drone."""
        forward, right, axial = (f32(drag / drone.mass) for drag in drone.drag)
        sideways = f32(_NOSE_EFFICIENCY * (forward + right) / 2)
        toll = _TURN_TOLL * sum(drone.inertia[:2]) / (drone.arm * drone.max_thrust)
        max_thrust = f32(drone.max_thrust / drone.mass)
        return cls(max_thrust, sideways, axial, vec(*drone.wind), f32(toll))


class Effort(NamedTuple):
    """What one point of a path asks of the drone."""

    axis: Vec
    force: float
    """This is |F|. Where it is small, the axis swings at the least change of the path."""
    thrust: float
    airspeed: Vec


@inlined
def effort_of(model: Model, vel: Vec, acc: Vec) -> Effort:
    """Return the thrust axis and the thrust that give this acceleration at this velocity."""
    airspeed = vel - model.wind
    speed = f32(norm(airspeed))
    sideways = quadratic_drag(model.sideways_drag, f32(1), speed)
    force = acc - vec(0.0, 0.0, GRAVITY) - airspeed * sideways
    size = max(f32(norm(force)), f32(1e-3))
    axis = force * (f32(1) / size)
    along = dot(airspeed, axis)
    thrust = size - quadratic_drag(model.axial_drag, along, abs(along)) + sideways * along
    return Effort(axis, size, thrust, airspeed)


@inlined
def through_force(model: Model, effort: Effort, slope: Vec) -> Vec:
    """Turn a slope with respect to F into one with respect to the velocity."""
    speed = max(f32(norm(effort.airspeed)), f32(1e-3))
    stretch = effort.airspeed * (dot(effort.airspeed, slope) / speed)
    return (slope * speed + stretch) * model.sideways_drag


@inlined
def axis_slope(effort: Effort, direction: Vec) -> Vec:
    """Return the slope, with respect to F, of the thrust axis's part along a direction."""
    return (direction - effort.axis * dot(direction, effort.axis)) * (f32(1) / effort.force)


@inlined
def thrust_slopes(model: Model, effort: Effort) -> tuple[Vec, Vec]:
    """Return the thrust's slopes with respect to the velocity and to the acceleration."""
    speed = max(f32(norm(effort.airspeed)), f32(1e-3))
    along = dot(effort.airspeed, effort.axis)
    by_along = f32(2) * model.axial_drag * abs(along) - model.sideways_drag * speed
    by_force = effort.axis + axis_slope(effort, effort.airspeed) * by_along
    by_vel = effort.axis * by_along - effort.airspeed * (model.sideways_drag * along / speed)
    return by_vel + through_force(model, effort, by_force), by_force
