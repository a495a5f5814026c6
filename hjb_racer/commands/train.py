"""`train`: run a training stage, after the earlier ones that it needs."""

from typing import TypedDict

from hjb_racer.arguments import (
    DroneChoice,
    PathChoice,
    TrackChoice,
    as_choice,
    as_drone,
    as_flag,
    as_folder,
    as_integer,
    as_path,
    as_positive,
    as_seed,
    as_text,
    as_track,
)
from hjb_racer.printing import print_line
from offline.training import runner
from offline.training.options import TrainOptions
from offline.training.stages import METHODS, STAGES
from tracks.base.values import checked_number


class TrainResult(TypedDict):
    """The path of the checkpoint that a stage wrote."""

    checkpoint: str


def train(
    stage: str,
    out: PathChoice,
    *,
    track: TrackChoice | None = None,
    drone: DroneChoice | None = None,
    init: PathChoice | None = None,
    iterations: int | None = None,
    minutes: float | None = None,
    learning_rate: float | None = None,
    grid: float | None = None,
    method: str | None = None,
    sim: str | None = None,
    resume: bool = False,
    seed: int = 0,
) -> TrainResult | None:
    """Train a stage, after the earlier ones that it needs. Networks need the `train` extra.

    Args:
        stage: A stage that docs/training.md lists, such as "quick", "lookahead" or "hjb-rl".
        out: The folder for this run's checkpoints.
        track: For lookahead, quick and pd, the `Track`, built-in track or file to train for.
        drone: The `Drone` to train for, or a drone file, in place of ADRL's.
        init: A shipped policy or a checkpoint to start from, in place of the earlier stages.
        iterations: How many iterations to run, in place of the stage's own number.
        minutes: How long to train before stopping early.
        learning_rate: The learning rate, in place of the stage's own.
        grid: For hjb, a factor on the number of nodes along each axis.
        method: For pd, "cma", "finite-differences" or "policy-gradient".
        sim: For pd, the "HOST" or "HOST:PORT" of a simulator to fly the episodes on.
        resume: Whether to go on with the run in `out`.
        seed: The same seed gives the same run.

    Returns:
        A dict with the path of the `checkpoint`. Under torchrun, the other ranks get None.
    """
    if learning_rate is not None:
        learning_rate = as_positive("learning_rate", learning_rate, 1)
    options = TrainOptions(
        stage=as_choice("stage", stage, STAGES),
        out=as_folder("out", out),
        seed=as_seed(seed),
        track=None if track is None else as_track(track),
        drone=as_drone(drone),
        init=init if isinstance(init, str | None) else str(as_path("init", init)),
        iterations=None if iterations is None else as_integer("iterations", iterations),
        learning_rate=learning_rate,
        grid=None if grid is None else checked_number("grid", grid, 0.2, 100),
        method=None if method is None else as_choice("method", method, METHODS),
        sim=None if sim is None else as_text("sim", sim),
        minutes=None if minutes is None else as_positive("minutes", minutes),
        resume=as_flag("resume", resume),
    )
    checkpoint = runner.train(options)
    return TrainResult(checkpoint=str(checkpoint)) if checkpoint else None


def print_training(result: TrainResult) -> None:
    """Print what `train` returned."""
    print_line(f"Wrote {result['checkpoint']}")
