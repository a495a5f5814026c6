"""The table of training stages. A new stage is one entry here, and the function that it names.

`--help` imports this module, so code is named as `module:attribute` and imported when it is run.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Extra(NamedTuple):
    """An optional part of the installation, and the modules of it that a stage imports."""

    name: str
    modules: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One way to make a checkpoint.

    Attributes:
        function: It is called with the `Run`, the config, and the checkpoint to start from or
            None, while the folder is locked. It writes the stage's checkpoint.
        config: The stage's default settings: a frozen dataclass whose fields are the sections of
            its config. If the stage takes `--iterations`, it has a method `for_run(iterations)`.
        config_for: Where the defaults depend on the run, this is called with the track, the drone
            and the header of the start. Each of the first and the last may be None.
        schedule: The section whose keys `--iterations` and `--learning-rate` stand for.
        default_track: The built-in track that the stage is for, unless `--track` gives one.
        starts_from: The stage whose checkpoint it starts from, unless `--init` gives one.
        tunes_from: The shipped policy that it starts from instead when it is given a `--track`.
        options: The fields of `TrainOptions` that it takes besides the `COMMON_OPTIONS`.
        extra: What must be installed for it.
        shared: Whether all of torchrun's ranks train it together. If not, the first one runs it.
        check: It is called as `function` is, but before the folder is made, to refuse a run.
        is_complete: It is called with a header, where the header's own `complete`
            does not tell whether the stage ran to its end.
    """

    function: str
    config: str
    config_for: str | None = None
    schedule: str = "optimiser"
    default_track: str | None = None
    starts_from: str | None = None
    tunes_from: str | None = None
    options: frozenset[str] = frozenset()
    extra: Extra | None = None
    shared: bool = False
    check: str | None = None
    is_complete: str | None = None


COMMON_OPTIONS = frozenset({"stage", "out", "seed", "drone", "changes"})
"""Every stage takes these fields of `TrainOptions`."""
METHODS = ("cma", "finite-differences", "policy-gradient")
"""These are the choices of `--method`."""

_SCHEDULE = frozenset({"iterations", "minutes", "learning_rate", "resume"})
_TRAIN = Extra("train", ("torch", "tensorboard", "matplotlib"))

STAGES: dict[str, Stage] = {
    "hjb": Stage(
        function="offline.training.hjb_table:solve_table",
        config="offline.training.hjb_table:HJB",
        options=frozenset({"grid", "resume"}),
        check="offline.training.hjb_table:check_table",
    ),
    "sl": Stage(
        function="offline.training.rl.single_gate:train_clone",
        config="offline.training.rl.single_gate:SL",
        schedule="cloning",
        starts_from="hjb",
        options=_SCHEDULE | {"init"},
        extra=_TRAIN,
        is_complete="offline.training.rl.single_gate:is_clone_complete",
    ),
    "hjb-rl": Stage(
        function="offline.training.rl.single_gate:train_single_gate",
        config="offline.training.rl.single_gate:HJB_RL",
        starts_from="sl",
        options=_SCHEDULE | {"init"},
        extra=_TRAIN,
        shared=True,
        check="offline.training.rl.single_gate:check_single_gate",
    ),
    "rl": Stage(
        function="offline.training.rl.single_gate:train_single_gate",
        config="offline.training.rl.single_gate:RL",
        options=_SCHEDULE,
        extra=_TRAIN,
        shared=True,
        check="offline.training.rl.single_gate:check_single_gate",
    ),
    "lookahead": Stage(
        function="offline.training.rl.lookahead:train_lookahead",
        config="offline.training.rl.recipes:GENERAL",
        config_for="offline.training.rl.lookahead:recipe_for",
        tunes_from="lookahead",
        options=_SCHEDULE | {"track", "init"},
        extra=_TRAIN,
        shared=True,
        check="offline.training.rl.lookahead:check_recipe",
    ),
    "quick": Stage(
        function="offline.training.rl.lookahead:train_quick",
        config="offline.training.rl.recipes:QUICK",
        default_track="Soccer_Field_Easy",
        options=_SCHEDULE | {"track"},
        extra=_TRAIN,
        shared=True,
        check="offline.training.rl.lookahead:check_recipe",
    ),
    "pd": Stage(
        function="offline.training.search.stage:tune_gains",
        config="offline.training.search.stage:PD",
        schedule="search",
        options=frozenset({"track", "init", "iterations", "minutes", "method", "sim"}),
        check="offline.training.search.stage:check_search",
    ),
    "bang-bang": Stage(
        function="offline.training.search.stage:write_switching_gains",
        config="offline.training.search.stage:SWITCHING",
    ),
}
