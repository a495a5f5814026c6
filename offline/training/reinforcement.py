"""Run the trainer for a stage: progress, checkpoints on the way, and going on from them."""

import time
import zlib
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from offline.run_folder import Run
from offline.sim.block import BLOCK
from offline.training import ranks
from offline.training.monitor import curves
from offline.training.policy_gradient import Trainer
from offline.training.validation import Validation
from racer.console import progress_bar
from tracks.errors import InputError

_SAVE_EVERY_S = 20.0


def reinforce(run: Run, trainer: Trainer, validation: Validation) -> None:
    """The checkpoint is the best policy so far by `validation`."""
    state_file, best = run.out / f"{run.stage}.resume", None
    if state := ranks.from_first(lambda: _saved_state(run, trainer, state_file)):
        trainer.load_state_dict(state)
        best = state["best"]
    elif run.track:  # tuning never leaves a policy worse than it found it
        best = _candidate(trainer, validation)

    total, saved_at, latest = trainer.settings.iterations, time.monotonic(), ""
    must_stop, period = False, max(total // validation.times, 1)
    with (
        progress_bar(run.stage, total, trainer.iteration) as update,
        curves(run, trainer.iteration) as plot,
    ):
        while trainer.iteration < total and not must_stop:
            report = trainer.iterate()
            figures = report._asdict()
            if (total - trainer.iteration) % period == 0:
                candidate = _candidate(trainer, validation)
                best = _better(best, candidate) if validation.selects else None
                figures |= {key: candidate["figures"][key] for key in ("clean", "time_s")}
                latest = "; races {clean:.1%} clean, {time_s:.2f} s".format(**candidate["figures"])
            plot(figures, trainer.iteration)
            update(trainer.iteration, f"success {report.success_rate:.1%}{latest}")
            is_due = time.monotonic() - saved_at > _SAVE_EVERY_S
            must_save, must_stop = ranks.any_of(is_due, run.out_of_time)
            if must_save:
                _save_state(run, trainer, best, state_file)
                _save_checkpoint(run, trainer, best or _candidate(trainer, None))
                saved_at = time.monotonic()
    _save_state(run, trainer, best, state_file)
    if not (best and trainer.iteration == total):  # or the last iteration has been judged
        best = _better(best, _candidate(trainer, validation))
    _save_checkpoint(run, trainer, best)


def _fingerprint(trainer: Trainer) -> int:
    """Of what saved episodes depend on: the gates, and the layout of the simulator's fields."""
    return zlib.crc32(trainer.arena.task.gates.tobytes() + str(BLOCK).encode())


def _saved_state(run: Run, trainer: Trainer, path: Path) -> dict[str, Any] | None:
    advice = "Give another --out, with --init."
    if not (run.resume and path.exists()):
        if run.checkpoint.exists():
            raise InputError(f"Cannot resume: {path} is gone. {advice}")
        return None
    try:
        state: dict[str, Any] = torch.load(path, weights_only=True)
    except (RuntimeError, EOFError, OSError, UnpicklingError) as error:
        raise InputError(f"Cannot resume: {path} is damaged. {advice}") from error
    run.check_same_as(state["command"])
    if state.get("fits") != _fingerprint(trainer):
        raise InputError(f"Cannot resume: {path} is from other gates or another release. {advice}")
    return state


def _candidate(trainer: Trainer, validation: Validation | None) -> dict[str, Any]:
    figures = validation.measure(trainer.actor.policy()) if validation else {}
    weights = {name: tensor.clone() for name, tensor in trainer.actor.state_dict().items()}
    return {"weights": weights, "figures": {"iterations": trainer.iteration, **figures}}


def _better(best: dict[str, Any] | None, candidate: dict[str, Any]) -> dict[str, Any]:
    return best if best and best["figures"]["cost"] <= candidate["figures"]["cost"] else candidate


def _save_state(run: Run, trainer: Trainer, best: dict[str, Any] | None, path: Path) -> None:
    state, unfinished = trainer.state_dict(), path.with_suffix(".resume.part")
    if ranks.mine() == 0:
        torch.save(
            {"fits": _fingerprint(trainer), "command": run.command, "best": best, **state},
            unfinished,
        )
        unfinished.replace(path)


def _save_checkpoint(run: Run, trainer: Trainer, chosen: dict[str, Any]) -> None:
    arrays = {name: tensor.numpy() for name, tensor in chosen["weights"].items()}
    if ranks.mine() == 0:
        run.save("network", trainer.actor.senses.name, arrays, **chosen["figures"])
