"""Run a stage of the table, after the stages that it starts from."""

import logging
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from offline.training.options import TrainOptions
from offline.training.run import Run
from offline.training.run_folder import StageFiles
from offline.training.stages import STAGES, Stage
from offline.training.starting import NO_START, Start
from policies.catalog import resolve
from policies.checkpoint import Header, load_checkpoint
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.progress import say
from tracks.base.settings import Setting, flattened, nested
from tracks.base.threads import one_thread_by_default
from tracks.files import load_track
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
    options = _with_track(options)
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


def planned_config(options: TrainOptions, looks_in_folder: bool) -> list[Setting]:
    """Return every setting that the run would have, with those of the stages that it runs first.

    If it `looks_in_folder`, an earlier stage that is there already counts with its own settings.
    """
    options.check()
    _require_extra(STAGES[options.stage])
    options = _with_track(options)
    start = _given_start(options)
    run = Run.begin(options, start)
    _check_stage(run, start)
    stored: dict[str, Any] = {}
    name = STAGES[options.stage].starts_from if looks_in_folder and not start.is_init else None
    while name and not stored:
        if (path := StageFiles(options.out, name).checkpoint).exists():
            stored = flattened(load_checkpoint(path).header.config or {})
        name = STAGES[name].starts_from
    taken = stored.keys() & run.config.earlier.keys() - options.changes.keys()
    return [
        each._replace(value=stored[each.key]) if each.key in taken else each
        for each in run.config.settings
    ]


def _with_track(options: TrainOptions) -> TrainOptions:
    name = STAGES[options.stage].default_track
    return replace(options, track=load_track(name)) if name and not options.track else options


def _given_start(options: TrainOptions) -> Start:
    """Return the start that `--init` names, or else the policy that a `--track` is tuned from."""
    stage = STAGES[options.stage]
    init = options.init
    if options.track and stage.tunes_from:
        init = resolve(init or stage.tunes_from, options.track)
    return Start.named(init) if init else NO_START


def _check_stage(run: Run, start: Start) -> None:
    stage = STAGES[run.options.stage]
    if stage.check:
        resolve_name(stage.check)(run, run.config.own, start.checkpoint)


def _run_stage(options: TrainOptions, start: Start) -> Path:
    function = resolve_name(STAGES[options.stage].function)
    run = Run.begin(options, start)
    with one_thread_by_default():  # The thread limit reaches only what is imported by now.
        function(run, run.config.own, start.checkpoint)
    return run.files.checkpoint


def _prepare(options: TrainOptions, stack: ExitStack) -> Start:
    """Claim the folder until `stack` closes, and find or make the policy to start from."""
    stage = STAGES[options.stage]
    given = _given_start(options)
    run = Run.begin(options, given)
    if options.track:
        check_raceable(options.track, run.drone.radius)
    _check_stage(run, given)
    claim = run.files.claim(resume=options.resume, can_resume="resume" in stage.options)
    stack.enter_context(claim)
    if given.checkpoint is None:
        return _earlier_start(run)
    given.keep_copy(options.out)
    return given


def _earlier_start(run: Run) -> Start:
    """Return the complete checkpoint of the stage before this one, which is run if need be."""
    options = run.options
    name = STAGES[options.stage].starts_from
    if name is None:
        return NO_START
    changes = {key: options.changes[key] for key in options.changes if key in run.config.earlier}
    earlier = Run.begin(
        TrainOptions(
            name, options.out, options.seed, drone=options.drone, resume=True, changes=changes
        )
    )
    path = earlier.files.checkpoint
    if path.exists() and _can_reuse(earlier, load_checkpoint(path).header):
        say(f"Starting from {path}")
    else:
        _require_extra(STAGES[name])
        _check_stage(earlier, NO_START)
        _run_stage(earlier.options, _earlier_start(earlier))
    start = Start.earlier(path, options.seed)
    start.keep_copy(options.out)
    return start


def _can_reuse(earlier: Run, found: Header) -> bool:
    """Return whether an earlier stage's checkpoint is complete. Refuse one that cannot serve."""
    path = earlier.files.checkpoint
    earlier.provenance.check_drone(path, found.drone)
    stored = flattened(found.config or {})
    wanted = flattened(nested({each.key: each.value for each in earlier.config.settings}))
    for key in earlier.options.changes:
        if stored.get(key) != wanted[key]:
            raise InputError(
                f"{path} was not made with {key}={wanted[key]}. Give another --out, where it is "
                "made anew."
            )
    is_complete = STAGES[earlier.options.stage].is_complete
    if resolve_name(is_complete)(found) if is_complete else found.complete:
        return True
    if found.command != earlier.provenance.command:
        raise InputError(
            f"{path} was cut short. Finish it first, by adding this --out and --resume to "
            f"`{found.command}`."
        )
    say(f"{path} was cut short, so it is finished first.")
    return False
