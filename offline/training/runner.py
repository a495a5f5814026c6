"""Run a stage of the table, after the stages that it starts from."""

import logging
import os
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from offline.training.options import TrainOptions
from offline.training.run import Run
from offline.training.stages import STAGES, Stage
from offline.training.starting import starting_checkpoint
from policies.catalog import resolve
from policies.checkpoint import Checkpoint, Header, load_checkpoint
from policies.drone import ADRL_DRONE
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.progress import say
from tracks.base.threads import one_thread_by_default
from tracks.plausibility import check_raceable


def train(options: TrainOptions) -> Path | None:
    """Train a stage, and return the path of its checkpoint.

    Under torchrun only the first rank writes files and speaks, and the others return None.
    """
    options.check()
    stage = STAGES[options.stage]
    is_first = os.environ.get("RANK", "0") == "0" or "TORCHELASTIC_RUN_ID" not in os.environ
    if not is_first:
        logging.getLogger("hjb_racer").setLevel(logging.ERROR)
        if not stage.shared:
            return None
    _require_extra(stage)
    with ExitStack() as stack:
        if stage.shared:
            from offline.training.rl import ranks  # It imports torch, which is an extra.

            stack.enter_context(ranks.joined())
            start = ranks.from_first(lambda: _prepare(options, stack))
        else:
            start = _prepare(options, stack)
        checkpoint = _run_stage(options, start)
    return checkpoint if is_first else None


def _require_extra(stage: Stage) -> None:
    if stage.extra:
        for module in stage.extra.modules:
            require(module, stage.extra.name)


def _begin(options: TrainOptions, start: Checkpoint | None) -> Run:
    return Run.begin(options, start.header.drone if start else ADRL_DRONE)


def _check_stage(run: Run, start: Checkpoint | None) -> None:
    stage = STAGES[run.options.stage]
    if stage.check:
        resolve_name(stage.check)(run, resolve_name(stage.config), start)


def _run_stage(options: TrainOptions, start: Checkpoint | None) -> Path:
    stage = STAGES[options.stage]
    function = resolve_name(stage.function)  # The thread limit reaches only what is imported.
    run = _begin(options, start)
    with one_thread_by_default():
        function(run, resolve_name(stage.config), start)
    return run.files.checkpoint


def _prepare(options: TrainOptions, stack: ExitStack) -> Checkpoint | None:
    """Claim the folder until `stack` closes, and find or make the policy to start from."""
    stage = STAGES[options.stage]
    init = options.init
    if options.track and stage.tunes_from:
        init = resolve(init or stage.tunes_from, options.track)
    given = starting_checkpoint(init) if init else None
    run = _begin(options, given)
    if options.track:
        check_raceable(options.track, run.drone.radius)
    _check_stage(run, given)
    claim = run.files.claim(resume=options.resume, can_resume="resume" in stage.options)
    stack.enter_context(claim)
    return given or _earlier_checkpoint(options)


def _earlier_checkpoint(options: TrainOptions) -> Checkpoint | None:
    """Return the complete checkpoint of the stage before this one, which is run if need be."""
    name = STAGES[options.stage].starts_from
    if name is None:
        return None
    earlier = Run.begin(
        TrainOptions(name, options.out, options.seed, drone=options.drone, resume=True)
    )
    path = earlier.files.checkpoint
    if path.exists():
        found = load_checkpoint(path)
        earlier.provenance.check_drone(path, found.header.drone)
        if _is_complete(STAGES[name], found.header):
            say(f"Starting from {path}")
            return found
        if found.header.command != earlier.provenance.command:
            raise InputError(
                f"{path} was cut short. Finish it first, by adding this --out and --resume to "
                f"`{found.header.command}`."
            )
        say(f"{path} was cut short, so it is finished first.")
    _require_extra(STAGES[name])
    _check_stage(earlier, None)
    return load_checkpoint(_run_stage(earlier.options, _earlier_checkpoint(earlier.options)))


def _is_complete(stage: Stage, header: Header) -> bool:
    if stage.is_complete:
        return bool(resolve_name(stage.is_complete)(header, resolve_name(stage.config)))
    return header.complete
