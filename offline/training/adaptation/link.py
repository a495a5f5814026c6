"""Our simulator, with a function from the posterior added to each drone's acceleration."""

import numpy as np
import torch
from msgspec.structs import replace

from offline.sim.block import LANES, read, read_quat, write
from offline.sim.link import LocalLink
from offline.sim.physics import airframe_of, thrust_of
from offline.training.adaptation.features import features_of, physical, points_of
from offline.training.adaptation.replay import in_still_air
from offline.training.adaptation.residual_gp import ResidualGP
from offline.training.adaptation.sampling import SAMPLERS
from policies.drone import ADRL_DRONE, Drone
from policies.firmware import STEP_TICKS, TICK_S
from policies.observations.actions import DECISION_STEPS
from tracks.base.arrays import Array, Record
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, rotate, times
from tracks.courses import Courses


def _with_torque(drone: Drone, torque: float) -> Drone:
    """Return a drone that turns as if it had so many times the torque, and moves as before."""
    x, y, z = drone.inertia
    return replace(drone, inertia=(x / torque, y / torque, z / torque))


class SampledLink(LocalLink):
    """A link on which each drone keeps one drawn function for as long as the link lasts.

    `drone` is the model whose residuals the Gaussian process was fitted to.
    """

    def __init__(
        self,
        gp: ResidualGP,
        sampling: str,
        courses: Courses,
        rng: np.random.Generator,
        drone: Drone = ADRL_DRONE,
    ) -> None:
        super().__init__(courses, rng, _with_torque(in_still_air(drone), gp.torque))
        self._wind = gp.wind.astype(np.float32)
        self._functions = SAMPLERS[sampling](gp, len(courses.rows), rng)
        self._offsets = np.zeros((len(courses.rows), 3), np.float32)

    def advance(self) -> None:
        """Run the physics for one control period, and add the drawn accelerations at each tick."""
        sim = self.sim
        if self.steps[0] % DECISION_STEPS == 0:
            features = features_of(points_of(sim.blocks, len(sim.everyone), sim.drone), self._wind)
            self._offsets = self._functions.offsets(torch.from_numpy(features)).numpy()
        for _ in range(STEP_TICKS):
            sim.advance(1)
            _accelerate(sim.blocks, sim.drone, self._functions.weights, self._offsets, self._wind)


@kernel
def _accelerate(blocks: Array, drone: Record, weights: Array, offsets: Array, wind: Array) -> None:
    """Add each drone's function to the tick just flown, as velocity Verlet would have."""
    airframe = airframe_of(drone)
    for number in range(len(weights)):
        block = blocks[number // LANES]
        i = number % LANES
        if block.landed[i]:
            continue
        quat = read_quat(block.quat, i)
        vel = read(block.vel, i)
        thrust = thrust_of(block, i, airframe) * airframe.inverse_mass
        drag = airframe.drag * (block.drag_scale[i] * airframe.inverse_mass)
        features = physical(quat, vel, thrust, drag, as_vec(wind))
        extra = as_vec(offsets[number])
        for slot, feature in enumerate(features):
            extra = extra + times(feature, as_vec(weights[number, slot]))
        extra = rotate(quat, extra)
        write(block.vel, i, vel + extra * (TICK_S / 2))
        write(block.acc, i, read(block.acc, i) + extra)
