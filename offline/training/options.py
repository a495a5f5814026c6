"""What the user asks of `train`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from offline.training.provenance import command_line
from offline.training.stages import COMMON_OPTIONS, STAGES
from policies.drone import Drone
from tracks.base.errors import InputError
from tracks.track import Track


@dataclass(frozen=True)
class TrainOptions:
    """The options of one run. The earlier stages get `out`, `seed`, `drone` and `changes`.

    Attributes:
        stage: A name in `STAGES`.
        out: The folder for the checkpoints.
        seed: The seed of every random draw.
        track: The track to train for.
        drone: The drone to train for. By default it is that of `init`, or else ADRL's.
        init: The policy to start from, in place of the earlier stages.
        iterations: It replaces the stage's own count.
        learning_rate: It replaces the stage's own.
        grid: The number of nodes on each axis of the HJB grid is multiplied by this.
        method: How gains are searched for: one of `METHODS`.
        sim: The `HOST[:PORT]` of a simulator on which to fly the episodes.
        minutes: The stage stops after this long.
        resume: Whether to go on with the run in `out`.
        changes: The values that `--config` and `--set` give, by their dotted keys.
    """

    stage: str
    out: Path
    seed: int = 0
    track: Track | None = None
    drone: Drone | None = None
    init: str | None = None
    iterations: int | None = None
    learning_rate: float | None = None
    grid: float | None = None
    method: str | None = None
    sim: str | None = None
    minutes: float | None = None
    resume: bool = False
    changes: Mapping[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        """Refuse an unknown stage, and any option that the stage does not take."""
        if self.stage not in STAGES:
            raise InputError(f"Unknown stage {self.stage!r}. Give one of {', '.join(STAGES)}.")
        given = {each.name for each in fields(self) if getattr(self, each.name)}
        if unwanted := given - COMMON_OPTIONS - STAGES[self.stage].options:
            option = min(unwanted)
            takers = ", ".join(name for name, stage in STAGES.items() if option in stage.options)
            flag = f"--{option.replace('_', '-')}"
            raise InputError(f"{self.stage} takes no {flag}, which is for {takers}.")

    @property
    def shorthands(self) -> dict[str, Any]:
        """The values of the options that stand for keys of the config, by those keys."""
        schedule = STAGES[self.stage].schedule
        given = {
            f"{schedule}.iterations": self.iterations,
            f"{schedule}.learning_rate": self.learning_rate,
            "hjb.grid": self.grid,
            "search.method": self.method,
        }
        return {key: value for key, value in given.items() if value is not None}

    def command(self, departures: Mapping[str, Any]) -> str:
        """Describe the run as a command, given the values that its other options do not explain.

        It has no paths, as checkpoints get passed around. `inspect` makes a command that runs.
        """
        flags = {
            "--track": self.track and self.track.name,
            "--drone": self.drone and "FILE",
            "--init": self.init and Path(self.init).name,
            "--iterations": self.iterations,
            "--learning-rate": self.learning_rate and f"{self.learning_rate:g}",
            "--grid": self.grid and f"{self.grid:g}",
            "--method": self.method,
            "--sim": self.sim and "HOST",
        }
        assignments = (f"{key}={json.dumps(value)}" for key, value in departures.items())
        settings = [word for assignment in assignments for word in ("--set", assignment)]
        return command_line(["train", self.stage], self.seed, flags, settings)
