"""Our simulator, with a function from the posterior added to each drone's acceleration."""

import numpy as np
import torch

from offline.sim.block import LANES, read, read_quat, write
from offline.sim.link import LocalLink
from offline.sim.physics import thrust_of
from offline.training.adaptation.features import features_of, physical, points_of
from offline.training.adaptation.process import Process
from offline.training.adaptation.replay import with_torque
from offline.training.adaptation.sampling import SAMPLERS
from policies.firmware import STEP_TICKS, TICK_S
from policies.observations.actions import DECISION_STEPS
from tracks.base.arrays import Array
from tracks.base.jit import kernel
from tracks.base.vectors import as_vec, rotate, times
from tracks.courses import Courses


class SampledLink(LocalLink):
    """A drone keeps its function for as long as the link lasts."""

    def __init__(
        self, process: Process, sampling: str, courses: Courses, rng: np.random.Generator
    ) -> None:
        super().__init__(courses, rng, with_torque(process.torque))
        self._wind = process.wind.astype(np.float32)
        self._functions = SAMPLERS[sampling](process, len(courses.rows), rng)

    def advance(self) -> None:
        sim = self.sim
        if self.steps[0] % DECISION_STEPS == 0:
            features = features_of(points_of(sim.blocks, len(sim.everyone)), self._wind)
            self._offsets = self._functions.offsets(torch.from_numpy(features)).numpy()
        for _ in range(STEP_TICKS):
            sim.advance(1)
            _accelerate(sim.blocks, self._functions.weights, self._offsets, self._wind)


@kernel
def _accelerate(blocks: Array, weights: Array, offsets: Array, wind: Array) -> None:
    """Add to the tick just flown, as velocity Verlet would have."""
    for drone in range(len(weights)):
        block, i = blocks[drone // LANES], drone % LANES
        if block.landed[i]:
            continue
        quat, vel, extra = read_quat(block.quat, i), read(block.vel, i), as_vec(offsets[drone])
        features = physical(
            quat,
            vel,
            thrust_of(block, i) / block.mass[i],
            block.drag_scale[i] / block.mass[i],
            as_vec(wind),
        )
        for slot, feature in enumerate(features):
            extra = extra + times(feature, as_vec(weights[drone, slot]))
        extra = rotate(quat, extra)
        write(block.vel, i, vel + extra * (TICK_S / 2))
        write(block.acc, i, read(block.acc, i) + extra)
