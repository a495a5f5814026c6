"""Run the trainer for a stage: progress, checkpoints on the way, and going on from them."""

import io
import time
import zlib
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from offline.sim.block import BLOCK
from offline.training.rl import ranks
from offline.training.rl.monitor import Curves, save_result
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.validation import Validation, describe
from offline.training.run_folder import Run
from policies.checkpoint import Checkpoint
from policies.network import NetworkPolicy
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.progress import progress_bar, say
from tracks.base.writing import write_file

_SAVE_EVERY_S = 20.0
_PLOTTED = ("clean", "time_s", "policy_share")

Candidate = dict[str, Any]
"""A network's `weights`, and its `figures`: the `iterations` behind it, and its validation."""


def reinforce(run: Run, trainer: Trainer, validation: Validation) -> None:
    """Train to the last iteration or to `--minutes`, and keep the best policy by `validation`."""
    state_file = run.out / f"{run.stage}.resume"
    best = None
    if state := ranks.from_first(lambda: _saved_state(run, trainer, state_file)):
        trainer.load_state_dict(state)
        # It is raced again, because the draws depend on the number of ranks.
        best = state["best"] and _validated(state["best"], trainer, validation)
    elif run.track:  # tuning never leaves a policy worse than it found it
        best = _validated(_snapshot(trainer), trainer, validation)

    total = trainer.settings.iterations
    period = max(total // validation.times, 1)
    curves = Curves(run, trainer.iteration) if ranks.rank() == 0 else None
    saved_at = time.monotonic()
    latest = ""
    must_stop = False
    with progress_bar(run.stage, total, trainer.iteration) as update:
        while trainer.iteration < total and not must_stop:
            report = trainer.iterate()
            figures = report._asdict()
            if (total - trainer.iteration) % period == 0:
                candidate = _validated(_snapshot(trainer), trainer, validation)
                best = _better(best, candidate) if validation.selects else None
                figures |= {k: v for k, v in candidate["figures"].items() if k in _PLOTTED}
                latest = f"; {describe(candidate['figures'])}"
            if curves:
                curves.plot(figures, trainer.iteration)
            update(trainer.iteration, f"success {report.success_rate:.1%}{latest}")
            is_due = time.monotonic() - saved_at > _SAVE_EVERY_S
            must_save, must_stop = ranks.any_of(is_due, run.out_of_time)
            if must_save:
                _save_state(run, trainer, best, state_file)
                if ranks.rank() == 0:
                    so_far = _checkpoint(run, trainer, best or _snapshot(trainer), complete=False)
                    so_far.save(run.checkpoint, replace=True)
                saved_at = time.monotonic()
        update(trainer.iteration, "")  # The latest network may not be the one that is kept.
    _save_state(run, trainer, best, state_file)
    _finish(run, trainer, validation, best)


def _finish(run: Run, trainer: Trainer, validation: Validation, best: Candidate | None) -> None:
    """Save the network to keep, and describe that one."""
    complete = trainer.iteration == trainer.settings.iterations
    if not (best and complete):  # or the last iteration has been judged
        best = _better(best, _validated(_snapshot(trainer), trainer, validation))
    if ranks.rank() == 0:
        save_result(run, _checkpoint(run, trainer, best, complete=complete))
    if not complete:
        say(f"Stopped at --minutes {run.minutes:g}. --resume goes on.")
    figures = best["figures"]
    say(f"Kept the network of iteration {figures['iterations']}: {describe(figures)}.")


def _fingerprint(trainer: Trainer) -> int:
    """Of what saved episodes depend on: the gates, and the layout of the simulator's fields."""
    return zlib.crc32(trainer.env.task.gates.tobytes() + str(BLOCK).encode())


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


def _snapshot(trainer: Trainer) -> Candidate:
    weights = {name: tensor.clone() for name, tensor in trainer.actor.state_dict().items()}
    return {"weights": weights, "figures": {"iterations": trainer.iteration}}


def _arrays(candidate: Candidate) -> dict[str, Array]:
    return {name: tensor.numpy() for name, tensor in candidate["weights"].items()}


def _validated(candidate: Candidate, trainer: Trainer, validation: Validation) -> Candidate:
    policy = NetworkPolicy.from_arrays(trainer.actor.observation, _arrays(candidate))
    figures = {"iterations": candidate["figures"]["iterations"], **validation.measure(policy)}
    return candidate | {"figures": figures}


def _better(best: Candidate | None, candidate: Candidate) -> Candidate:
    return best if best and best["figures"]["cost"] <= candidate["figures"]["cost"] else candidate


def _save_state(run: Run, trainer: Trainer, best: Candidate | None, path: Path) -> None:
    state = trainer.state_dict()
    if ranks.rank() == 0:
        content = io.BytesIO()  # torch's own writer hides why a write failed
        torch.save(
            {"fits": _fingerprint(trainer), "command": run.command, "best": best, **state}, content
        )
        write_file(path, content.getvalue(), replace=True)


def _checkpoint(run: Run, trainer: Trainer, chosen: Candidate, *, complete: bool) -> Checkpoint:
    observes = trainer.actor.observation.name
    return run.described("network", observes, _arrays(chosen), chosen["figures"], complete=complete)
