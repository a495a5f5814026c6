"""What the Gaussian process is a function of, and the two sets of features that its kernel sees.

A cautious race never reaches racing speed, so the model must extrapolate. The *physical* features
can: they are forces that grow as thrust and drag do. The *smooth* ones can take any shape, but
only near the data.
"""

import numpy as np

from offline.sim.block import LANES, read, read_quat
from offline.sim.physics import thrust_of
from policies.drone import MASS_KG, body_drag
from tracks.base.arrays import Array
from tracks.base.jit import inlined, kernel
from tracks.base.vectors import Quat, Vec, as_quat, as_vec, put, unrotate, vec

POINT = np.dtype([("quat", "f4", 4), ("vel", "f4", 3), ("thrust", "f4")])
"""Attitude, world velocity, and the rotors' thrust in m/s² as our simulator has it."""
PHYSICAL, SMOOTH = 6, 7
"""How many features there are of each kind."""
THRUST, DRAG, WIND = range(3)
"""The first three physical ones."""

_THRUST_PRIOR, _WIND_PRIOR_M_S = 0.3, 2.0


@inlined
def physical(quat: Quat, vel: Vec, thrust: float, scale: float, wind: Vec) -> tuple[Vec, ...]:
    """Body accelerations, each as large as it may plausibly be wrong by: more thrust, more drag,
    the wind's effect on the drag, and that of a little more wind from each direction. `scale` is
    the drone's drag scale over its mass."""
    air = unrotate(quat, vel - wind)
    drag, gust = body_drag(air), _WIND_PRIOR_M_S * scale
    return (
        vec(1.0, 1.0, 1.0) * (thrust * _THRUST_PRIOR),
        drag * scale,
        (drag - body_drag(unrotate(quat, vel))) * scale,
        (body_drag(air - unrotate(quat, vec(1.0, 0.0, 0.0))) - drag) * gust,
        (body_drag(air - unrotate(quat, vec(0.0, 1.0, 0.0))) - drag) * gust,
        (body_drag(air - unrotate(quat, vec(0.0, 0.0, 1.0))) - drag) * gust,
    )


@kernel
def features_of(points: Array, wind: Array) -> Array:
    """(3, n, PHYSICAL + SMOOTH): for each body axis. The smooth ones are the same for all three."""
    features = np.empty((3, len(points), PHYSICAL + SMOOTH), np.float32)
    for i, point in enumerate(points):
        quat, vel = as_quat(point.quat), as_vec(point.vel)
        for slot, feature in enumerate(
            physical(quat, vel, point.thrust, 1 / MASS_KG, as_vec(wind))
        ):
            put(features[:, i, slot], feature)
        for smooth in features[:, i, PHYSICAL:]:
            put(smooth, unrotate(quat, vel) * 0.1)
            put(smooth, unrotate(quat, vec(0.0, 0.0, 1.0)), 3)
            smooth[6] = point.thrust * 0.1
    return features


@kernel
def points_of(blocks: Array, drones: int) -> Array:
    """Where a simulator's drones are now."""
    points: Array = np.empty(drones, POINT)
    for drone, point in enumerate(points):
        block, i = blocks[drone // LANES], drone % LANES
        point.quat[0], point.quat[1], point.quat[2], point.quat[3] = read_quat(block.quat, i)
        put(point.vel, read(block.vel, i))
        point.thrust = thrust_of(block, i) / block.mass[i]
    return points
