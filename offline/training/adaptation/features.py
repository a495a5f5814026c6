"""What the Gaussian process is a function of, and the two sets of features that its kernel sees.

A cautious race never reaches racing speed, so the model must extrapolate. The *physical* features
can: they are forces that grow as thrust and drag do. The *smooth* ones can take any shape, but
only near the data.
"""

import numpy as np

from offline.sim.block import LANES, read, read_quat
from offline.sim.physics import airframe_of, thrust_of
from policies.drone import body_drag
from tracks.base.arrays import Array, Record
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Quat, Vec, as_quat, as_vec, put, unrotate, vec

POINT = np.dtype([("quat", "f4", 4), ("vel", "f4", 3), ("thrust", "f4"), ("drag", "f4", 3)])
"""It holds the attitude and world velocity, and our simulator's thrust and drag coefficients for
each kilogram of the drone."""
PHYSICAL = 6
SMOOTH = 7
"""There are this many features of each kind."""
THRUST, DRAG, WIND = range(3)
"""These are the places of the first three physical features."""

_THRUST_PRIOR = 0.3
_WIND_PRIOR_M_S = 2.0


@inlined
def physical(quat: Quat, vel: Vec, thrust: float, drag: Vec, wind: Vec) -> tuple[Vec, ...]:
    """Return body accelerations, each as large as the simulator may plausibly be wrong by.

    They are more thrust, more drag, the wind's effect on the drag, and that of a little more wind
    from each direction. `thrust` and the coefficients `drag` are for each kilogram.
    """
    airspeed = unrotate(quat, vel - wind)
    in_wind = body_drag(drag, airspeed)
    north = unrotate(quat, vec(1.0, 0.0, 0.0))
    east = unrotate(quat, vec(0.0, 1.0, 0.0))
    down = unrotate(quat, vec(0.0, 0.0, 1.0))
    return (
        vec(1.0, 1.0, 1.0) * (thrust * _THRUST_PRIOR),
        in_wind,
        in_wind - body_drag(drag, unrotate(quat, vel)),
        (body_drag(drag, airspeed - north) - in_wind) * _WIND_PRIOR_M_S,
        (body_drag(drag, airspeed - east) - in_wind) * _WIND_PRIOR_M_S,
        (body_drag(drag, airspeed - down) - in_wind) * _WIND_PRIOR_M_S,
    )


@kernel
def features_of(points: Array, wind: Array) -> Array:
    """Return (3, n, PHYSICAL + SMOOTH) features. The smooth ones are the same on each body axis."""
    features = np.empty((3, len(points), PHYSICAL + SMOOTH), np.float32)
    for i, point in enumerate(points):
        quat = as_quat(point.quat)
        vel = as_vec(point.vel)
        accelerations = physical(quat, vel, point.thrust, as_vec(point.drag), as_vec(wind))
        for slot, feature in enumerate(accelerations):
            put(features[:, i, slot], feature)
        for smooth in features[:, i, PHYSICAL:]:
            put(smooth, unrotate(quat, vel) * 0.1)
            put(smooth, unrotate(quat, vec(0.0, 0.0, 1.0)), 3)
            smooth[6] = point.thrust * 0.1
    return features


@kernel
def points_of(blocks: Array, count: int, drone: Record) -> Array:
    """Return the `POINT` at which each of a simulator's `count` drones is now."""
    airframe = airframe_of(drone)
    points: Array = np.empty(count, POINT)
    for number, point in enumerate(points):
        block = blocks[number // LANES]
        i = number % LANES
        point.quat[0], point.quat[1], point.quat[2], point.quat[3] = read_quat(block.quat, i)
        put(point.vel, read(block.vel, i))
        point.thrust = thrust_of(block, i, airframe) * airframe.inverse_mass
        put(point.drag, airframe.drag * airframe.inverse_mass)
    return points
