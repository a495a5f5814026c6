"""Run the trainer for a stage: progress, checkpoints on the way, and going on from them."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from offline.run_folder import Run
from offline.sim.link import LocalLink
from offline.training import ranks
from offline.training.monitor import curves
from offline.training.policy_gradient import Trainer
from policies.policy import Policy
from racer.console import progress_bar
from racer.loop import fly
from racer.referee import unclean
from racer.results import Results
from tracks.courses import pack
from tracks.errors import InputError
from tracks.generator import VALIDATION
from tracks.track import Track

_SAVE_EVERY_S = 20.0
_STATE_VERSION = 1
"""Raise it when the trainer's state changes shape, as it does with the simulator's fields."""
_SLOWEST_M_S = 3.0
_LONG_M = 1000.0
"""On longer tracks there are fewer races, each of which says more."""


@dataclass(frozen=True)
class Validation:
    """Noise-free races, by which the checkpoint to keep is chosen. They use draws of their own."""

    tracks: Sequence[Track]
    times: int
    """How often in a run."""
    unclean_weight: float
    """One per cent of unclean races is as bad as this many per cent of lap time."""
    selects: bool = True
    """If not, the races are only shown, and the latest policy is kept."""

    def measure(self, policy: Policy) -> dict[str, float]:
        length_m = float(np.median([track.length_m for track in self.tracks]))
        limit_s, tracks = (
            20 + length_m / _SLOWEST_M_S,
            self.tracks[:: math.ceil(length_m / _LONG_M)],
        )
        own = tracks[ranks.mine() % len(tracks) :: ranks.count()]
        link = LocalLink(pack(own), np.random.default_rng([ranks.mine(), VALIDATION]))
        results = Results.join(
            ranks.from_each(fly(link, policy, limit_s=limit_s, hopeless=unclean))
        )
        clean = float(results.clean.mean())
        time_s = float(results.time_s[results.clean].mean()) if clean else limit_s
        cost = time_s * (1 + self.unclean_weight * (1 - clean))
        return {"clean": clean, "time_s": time_s, "cost": cost}


def reinforce(run: Run, trainer: Trainer, validation: Validation) -> None:
    """The checkpoint is the best policy so far by `validation`."""
    state_file, best = run.out / f"{run.stage}.resume", None
    if state := ranks.from_first(lambda: _saved_state(run, state_file)):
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
    _save_checkpoint(run, trainer, _better(best, _candidate(trainer, validation)))


def _saved_state(run: Run, path: Path) -> dict[str, Any] | None:
    if run.resume and path.exists():
        state: dict[str, Any] = torch.load(path, weights_only=True)
        run.check_same_as(state["command"])
        if state.get("version") != _STATE_VERSION:
            raise InputError(f"Another release saved {path}. Give another --out, with --init.")
        return state
    if run.checkpoint.exists():
        raise InputError(f"Cannot resume: {path} is gone. Give another --out, with --init.")
    return None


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
            {"version": _STATE_VERSION, "command": run.command, "best": best, **state}, unfinished
        )
        unfinished.replace(path)


def _save_checkpoint(run: Run, trainer: Trainer, chosen: dict[str, Any]) -> None:
    arrays = {name: tensor.numpy() for name, tensor in chosen["weights"].items()}
    if ranks.mine() == 0:
        run.save("network", trainer.actor.senses.name, arrays, **chosen["figures"])
