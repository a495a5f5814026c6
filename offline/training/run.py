"""What a stage's function is handed: options, files, provenance and a deadline."""

import time
from dataclasses import dataclass, field

import numpy as np

from offline.training.options import TrainOptions
from offline.training.provenance import Provenance
from offline.training.run_folder import StageFiles
from policies.drone import ADRL_DRONE, Drone


@dataclass(frozen=True)
class Deadline:
    """A limit in minutes of wall time, which counts from when it is made. None is no limit."""

    minutes: float | None
    began: float = field(default_factory=time.monotonic)

    @property
    def has_passed(self) -> bool:
        """Whether the time is up."""
        return self.minutes is not None and time.monotonic() - self.began > 60 * self.minutes


def stage_rng(stage: str, seed: int) -> np.random.Generator:
    """Return a new generator, which is the same whether the stage runs alone or before another."""
    return np.random.default_rng([seed, *stage.encode()])


@dataclass(frozen=True)
class Run:
    """One stage, as it is about to be trained."""

    options: TrainOptions
    files: StageFiles
    provenance: Provenance
    deadline: Deadline

    @classmethod
    def begin(cls, options: TrainOptions, default_drone: Drone = ADRL_DRONE) -> "Run":
        """Start the clock of a run. It trains for `default_drone` if the options name no drone."""
        drone = options.drone or default_drone
        return cls(
            options,
            StageFiles(options.out, options.stage),
            Provenance(options.stage, options.command, options.seed, options.track, drone),
            Deadline(options.minutes),
        )

    @property
    def drone(self) -> Drone:
        """The drone that the stage trains for."""
        return self.provenance.drone

    def rng(self) -> np.random.Generator:
        """Return a new generator at the start of this stage's stream."""
        return stage_rng(self.options.stage, self.options.seed)
