"""Run the trainer for a stage: progress, checkpoints on the way, and going on from them."""

import io
import time
import zlib
from dataclasses import replace
from pickle import UnpicklingError
from typing import Any

import msgspec
import torch

from offline.training.rl import ranks
from offline.training.rl.monitor import Curves, save_result
from offline.training.rl.policy_gradient import Trainer
from offline.training.rl.validation import Validation, describe
from offline.training.run import Run
from policies.checkpoint import Checkpoint
from policies.drone import Drone
from policies.network import NetworkPolicy
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.progress import progress_bar, say
from tracks.base.writing import write_file

_SAVE_EVERY_S = 20.0
_PLOTTED = ("clean", "time_s", "policy_share")

Candidate = dict[str, Any]
"""It holds a network's `weights`, and its `figures`: its `iterations` and its validation."""


def reinforce(
    run: Run, trainer: Trainer, validation: Validation, untuned: dict[str, Array] | None = None
) -> None:
    """Train to the last iteration or to `--minutes`, and keep the best policy by `validation`.

    `untuned` are the weights that the run began with, if it has changed them before this.
    """
    best = None
    if state := ranks.from_first(lambda: _saved_state(run, trainer)):
        trainer.load_state_dict(state)
        # It is raced again, because the draws depend on the number of ranks.
        best = state["best"] and _validated(state["best"], trainer, validation)
    elif run.options.track:  # Tuning never leaves a policy worse than it found it.
        best = _validated(_snapshot(trainer, untuned), trainer, validation)

    total = trainer.settings.iterations
    period = max(total // validation.times, 1)
    curves = Curves(run.files.curves, trainer.iteration) if ranks.rank() == 0 else None
    saved_at = time.monotonic()
    latest = ""
    must_stop = False
    with progress_bar(run.options.stage, total, trainer.iteration) as update:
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
            must_save, must_stop = ranks.any_of(is_due, run.deadline.has_passed)
            if must_save:
                _save_state(run, trainer, best)
                if ranks.rank() == 0:
                    so_far = _checkpoint(run, trainer, best or _snapshot(trainer), complete=False)
                    so_far.save(run.files.checkpoint, replace=True)
                saved_at = time.monotonic()
        update(trainer.iteration, "")  # The latest network may not be the one that is kept.
    _save_state(run, trainer, best)
    _finish(run, trainer, validation, best)


def _finish(run: Run, trainer: Trainer, validation: Validation, best: Candidate | None) -> None:
    """Save the network to keep, and describe that one."""
    complete = trainer.iteration == trainer.settings.iterations
    if not (best and complete):  # Otherwise the last iteration has been validated.
        best = _better(best, _validated(_snapshot(trainer), trainer, validation))
    if ranks.rank() == 0:
        save_result(run, _checkpoint(run, trainer, best, complete=complete))
    if not complete:
        say(f"Stopped at --minutes {run.options.minutes:g}. --resume goes on.")
    figures = best["figures"]
    say(f"Kept the network of iteration {figures['iterations']}: {describe(figures)}.")


def _fingerprint(trainer: Trainer) -> int:
    """Return a checksum of the gates, to which the saved episodes refer by number."""
    return zlib.crc32(trainer.env.task.gates.tobytes())


def _saved_state(run: Run, trainer: Trainer) -> dict[str, Any] | None:
    """Return the state to resume from, if there is one. One from another run is refused."""
    path = run.files.resume_state
    advice = "Give another --out, with --init."
    if not (run.options.resume and path.exists()):
        if run.files.checkpoint.exists():
            raise InputError(f"Cannot resume: {path} is gone. {advice}")
        return None
    try:
        state: dict[str, Any] = torch.load(path, weights_only=True)
    except (RuntimeError, EOFError, OSError, UnpicklingError) as error:
        raise InputError(f"Cannot resume: {path} is damaged. {advice}") from error
    drone = msgspec.json.decode(state.get("drone", "{}"), type=Drone)
    run.provenance.check_resumes(path, state["command"], drone)
    # A state without a checksum has its episodes laid out otherwise, so they begin anew.
    has_other_gates = "gates" in state and state["gates"] != _fingerprint(trainer)
    if has_other_gates or not trainer.fits(state):
        raise InputError(f"Cannot resume: {path} is from other gates or another release. {advice}")
    return state


def _snapshot(trainer: Trainer, arrays: dict[str, Array] | None = None) -> Candidate:
    arrays = arrays or trainer.actor.arrays()
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return {"weights": weights, "figures": {"iterations": trainer.iteration}}


def _arrays(candidate: Candidate) -> dict[str, Array]:
    return {name: tensor.numpy() for name, tensor in candidate["weights"].items()}


def _validated(candidate: Candidate, trainer: Trainer, validation: Validation) -> Candidate:
    actor = trainer.actor
    policy = NetworkPolicy.from_arrays(actor.observation, _arrays(candidate), actor.drone)
    figures = {"iterations": candidate["figures"]["iterations"], **validation.measure(policy)}
    return candidate | {"figures": figures}


def _better(best: Candidate | None, candidate: Candidate) -> Candidate:
    return best if best and best["figures"]["cost"] <= candidate["figures"]["cost"] else candidate


def _save_state(run: Run, trainer: Trainer, best: Candidate | None) -> None:
    state = trainer.state_dict()  # Every rank takes part in gathering it.
    if ranks.rank() == 0:
        state |= {
            "gates": _fingerprint(trainer),
            "command": run.provenance.command,
            "drone": msgspec.json.encode(run.drone).decode(),
            "best": best,
        }
        content = io.BytesIO()  # torch's own writer hides why a write failed.
        torch.save(state, content)
        write_file(run.files.resume_state, content.getvalue(), replace=True)


def _checkpoint(run: Run, trainer: Trainer, chosen: Candidate, *, complete: bool) -> Checkpoint:
    provenance = replace(run.provenance, ranks=ranks.count())
    if not chosen["figures"]["iterations"]:  # The start was kept, and no pad was trained from.
        provenance = replace(provenance, both_pads=False)
    return provenance.checkpoint(
        "network", trainer.actor.observation, _arrays(chosen), chosen["figures"], complete=complete
    )
