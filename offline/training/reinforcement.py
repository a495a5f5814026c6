"""Run the trainer for a stage: progress, checkpoints on the way, and going on from them."""

import time
from pathlib import Path

import torch

from offline.run_folder import Run
from offline.training.policy_gradient import Trainer
from racer.console import progress_bar
from tracks.errors import InputError

_SAVE_EVERY_S = 20.0


def reinforce(run: Run, trainer: Trainer) -> None:
    state_file = run.out / f"{run.stage}.resume"
    if run.resume and state_file.exists():
        state = torch.load(state_file, weights_only=True)
        if state["command"] != run.command:
            raise InputError(f"{run.out} was begun as `{state['command']}`. Resume it that way.")
        trainer.load_state_dict(state)
    elif run.checkpoint.exists():
        raise InputError(f"Cannot resume: {state_file} is gone. Give another --out, with --init.")

    total, saved_at = trainer.settings.iterations, time.monotonic()
    with progress_bar(run.stage, total, trainer.iteration) as update:
        while trainer.iteration < total and not run.out_of_time:
            report = trainer.iterate()
            update(trainer.iteration, f"success {report.success_rate:.1%}")
            if time.monotonic() - saved_at > _SAVE_EVERY_S:
                _save(run, trainer, state_file)
                saved_at = time.monotonic()
    _save(run, trainer, state_file)


def _save(run: Run, trainer: Trainer, state_file: Path) -> None:
    unfinished = state_file.with_suffix(".resume.part")
    torch.save({"command": run.command, **trainer.state_dict()}, unfinished)
    unfinished.replace(state_file)
    actor = trainer.actor
    run.save("network", actor.senses.name, actor.arrays(), iterations=trainer.iteration)
