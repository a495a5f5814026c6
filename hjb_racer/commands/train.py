"""`train`: run a training stage, after the earlier ones that it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from hjb_racer.arguments import (
    DroneChoice,
    PathChoice,
    TrackChoice,
    as_drone,
    as_flag,
    as_folder,
    as_integer,
    as_path,
    as_positive,
    as_seed,
    as_text,
    as_track,
    header_in,
)
from hjb_racer.printing import print_line
from offline.training import runner
from offline.training.config_files import parse_assignment, read_config, to_toml
from offline.training.options import TrainOptions
from offline.training.stages import METHODS, STAGES
from policies.catalog import SHIPPED
from tracks.base.errors import InputError
from tracks.base.settings import flattened, nested
from tracks.base.values import as_choice, checked_number, describe


class TrainResult(TypedDict):
    """The path of the checkpoint that a stage wrote."""

    checkpoint: str


class ConfigResult(TypedDict):
    """The config that a run would have, as nested dicts and as the text of a file."""

    config: dict[str, Any]
    toml: str


def train(
    stage: str,
    out: PathChoice | None = None,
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
    config: PathChoice | Mapping[str, Any] | None = None,
    set: Mapping[str, Any] | Sequence[str] = (),
    print_config: bool = False,
) -> TrainResult | ConfigResult | None:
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
        config: Settings in place of the stage's own: a TOML file, a checkpoint whose config is to
            be taken, or a dict such as `{"reward": {"crash": -2}}`.
        set: Single settings, which override `config`, as a dict such as `{"reward.crash": -2}` or
            a list of "KEY=VALUE".
        print_config: Whether to train nothing, and return the config that the run would have.

    Returns:
        A dict with the path of the `checkpoint`. Under torchrun, the other ranks get None. With
        `print_config`, a dict with the `config` as nested dicts, and the same as commented `toml`.
    """
    print_config = as_flag("print_config", print_config)
    if out is None and not print_config:
        raise InputError("Say with --out in which folder the checkpoints go.")
    if learning_rate is not None:
        learning_rate = as_positive("learning_rate", learning_rate, 1)
    options = TrainOptions(
        stage=as_choice("stage", stage, STAGES),
        out=Path() if out is None else as_folder("out", out),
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
    options = replace(options, changes=_changes(options, config, set))
    if print_config:
        settings = runner.planned_config(options, looks_in_folder=out is not None)
        values = {setting.key: setting.value for setting in settings}
        return ConfigResult(config=nested(values), toml=to_toml(settings))
    checkpoint = runner.train(options)
    return TrainResult(checkpoint=str(checkpoint)) if checkpoint else None


def _changes(options: TrainOptions, config: object, assignments: object) -> dict[str, Any]:
    """Return the settings of `config` and `set`. An option, as --grid, overrides a file."""
    single = _assigned(assignments)
    if twice := single.keys() & options.shorthands.keys():
        raise InputError(f"{min(twice)} is given by --set and by an option. Give it once.")
    from_file = flattened(_sections(config))
    return {key: from_file[key] for key in from_file if key not in options.shorthands} | single


def _sections(config: object) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    path = SHIPPED.get(str(config)) or as_path("config", config)
    header = header_in(path)
    if header is None:
        return read_config(path)
    if header.config is None:
        raise InputError(f"{config} holds no config. `hjb-racer inspect` says how it was made.")
    return header.config


def _assigned(assignments: object) -> dict[str, Any]:
    if isinstance(assignments, Mapping):
        return flattened(assignments)
    if not isinstance(assignments, list | tuple):
        raise InputError(f'set is {describe(assignments)}. Give a dict, or a list of "KEY=VALUE".')
    return dict(parse_assignment(as_text("Each of set", text)) for text in assignments)


def print_training(result: Mapping[str, Any]) -> None:
    """Print what `train` returned."""
    if "toml" in result:
        print(result["toml"], end="")
    else:
        print_line(f"Wrote {result['checkpoint']}")
