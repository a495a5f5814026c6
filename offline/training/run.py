"""What a stage's function is handed: options, files, provenance and a deadline."""

import time
from dataclasses import dataclass, field

import numpy as np

from offline.training.config import Config, resolve_config
from offline.training.options import TrainOptions
from offline.training.provenance import Provenance
from offline.training.run_folder import StageFiles
from offline.training.starting import NO_START, Start
from policies.drone import ADRL_DRONE, Drone
from tracks.base.settings import nested, values_of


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
    config: Config

    @classmethod
    def begin(cls, options: TrainOptions, start: Start = NO_START) -> "Run":
        """Work out the drone and the config of a run, and start its clock."""
        header = start.checkpoint.header if start.checkpoint else None
        drone = options.drone or (header.drone if header else ADRL_DRONE)
        config = resolve_config(options, drone, header if start.is_init else None)
        provenance = Provenance(
            options.stage,
            options.command(config.departures),
            options.seed,
            options.track,
            drone,
            config=nested(start.inherited() | values_of(config.own)),
            start=start.source,
        )
        files = StageFiles(options.out, options.stage)
        return cls(options, files, provenance, Deadline(options.minutes), config)

    @property
    def drone(self) -> Drone:
        """The drone that the stage trains for."""
        return self.provenance.drone

    def rng(self) -> np.random.Generator:
        """Return a new generator at the start of this stage's stream."""
        return stage_rng(self.options.stage, self.options.seed)
