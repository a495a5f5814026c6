"""`adapt`, from the records' paths to the checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch

from offline.training.adaptation.link import SampledLink
from offline.training.adaptation.process import fit, plain_fit
from offline.training.adaptation.residuals import Residuals, residuals_of
from offline.training.adaptation.safety import LEAST_RISK, SETTINGS, Candidate, Estimate, Problem
from offline.training.rl.networks import Actor
from offline.training.run_folder import Run, starting_checkpoint
from policies.catalog import BEST, GENERAL, resolve
from policies.observations.catalog import GATE_SEQUENCE
from racer.record import Recording, opened, parse_record
from tracks.base.errors import InputError, RacerError
from tracks.base.progress import progress_bar, say
from tracks.base.threads import one_thread_by_default
from tracks.matching import same_centres
from tracks.plausibility import check_raceable
from tracks.track import Track

_SAME_DRONE_M_S2 = 0.25
"""How much better a record may fit by itself than with the rest. It is about 2 % of the thrust."""


@dataclass(frozen=True)
class Adaptation:
    """`adapt`'s options."""

    out: Path
    policy: str = BEST
    track: Track | None = None
    """By default, the one that the records were flown on."""
    risk: float = 0.01
    sampling: str = "pathwise"
    iterations: int | None = None
    minutes: float | None = None
    seed: int = 0


@one_thread_by_default()
def adapt(paths: Sequence[Path], options: Adaptation) -> dict[str, Any]:
    """Returns what `adapt --json` prints. If the risk is not `met`, there is no `checkpoint`."""
    if options.risk < LEAST_RISK:
        raise RacerError(
            f"A risk under {100 * LEAST_RISK:g} % cannot be shown. Give a larger --risk."
        )
    records = [_read(path) for path in {path.resolve(): path for path in paths}.values()]
    track = options.track or _track_of(records)
    check_raceable(track)
    actor = _actor(str(resolve(options.policy, track)))
    run = Run(
        "adapt", options.out, options.seed, track, options.policy, options.iterations,
        minutes=options.minutes, risk=options.risk, sampling=options.sampling,
    )  # fmt: skip
    residuals = residuals_of(records)
    _check_one_drone(residuals, records)
    with run.claim_folder():
        return _fit_and_train(run, options, track, residuals, actor)


def _fit_and_train(
    run: Run, options: Adaptation, track: Track, residuals: Residuals, actor: Actor
) -> dict[str, Any]:
    torch.manual_seed(run.seed)
    rng = run.rng()
    process, score = fit(residuals, rng)
    say(
        f"On held-out flight our simulator is off by {score.simulator_error:.2f} m/s², and the "
        f"model by {score.model_error:.2f}. Its 95 % intervals cover {score.coverage:.1%}."
    )
    problem = Problem(track, partial(SampledLink, process, options.sampling), options.risk)
    candidates = _train(problem, actor, run, rng)
    chosen = problem.choose(candidates, rng)

    met = problem.is_met_by(chosen)
    estimate = chosen.estimate
    complete = candidates[-1].iterations == (run.iterations or SETTINGS.iterations)
    figures = {
        "risk_limit": options.risk,
        "risk_before": candidates[0].estimate.risk,
        "risk": estimate.risk,
        "risk_bound": estimate.risk_bound,
        "sampled_races": estimate.races,
        "time_s": round(estimate.time_s, 3) if math.isfinite(estimate.time_s) else None,
        "policy_share": estimate.policy_share,
        "iterations": chosen.iterations,
        "model": score._asdict(),
    }
    path = run.checkpoint if met else _unused(run.out, "over-risk")
    run.described("network", GATE_SEQUENCE.name, chosen.arrays, figures, complete=complete).save(
        path
    )
    if not complete:
        say(f"Stopped at --minutes {run.minutes:g}.")
    say(f"Kept the network of iteration {chosen.iterations}: {_describe(estimate)}.")
    files = {"checkpoint": str(path) if met else None, "safest": None if met else str(path)}
    return {**files, "met": met, "track": track.name, **figures}


def _read(path: Path) -> Recording:
    with opened(path) as text:
        return parse_record(path, text)


def _track_of(records: Sequence[Recording]) -> Track:
    first, *others = (record.header.track.to_track() for record in records)
    if not all(same_centres(first, other) for other in others):
        raise InputError("The records are from several tracks. Choose one with --track.")
    return first


def _actor(name: str) -> Actor:
    advice = f"Give --policy {BEST}, {GENERAL} or a checkpoint trained from them."
    try:
        start = starting_checkpoint(name)
    except InputError as error:
        raise InputError(f"{error} {advice}") from error
    if not start.is_network_with(GATE_SEQUENCE):
        raise InputError(f"adapt trains a network that sees three gates, not {name}. {advice}")
    return Actor.from_arrays(GATE_SEQUENCE, start.arrays)


def _check_one_drone(residuals: Residuals, records: Sequence[Recording]) -> None:
    """A model of two drones at once would predict the risk of neither."""
    together, (joint, alone) = plain_fit(residuals)[1], np.zeros((2, len(records)))
    for number in np.unique(residuals.record):
        own = residuals.record == number
        joint[number], alone[number] = (
            together[own].mean(),
            plain_fit(residuals.take(own))[1].mean(),
        )
    if (joint - alone).max() > _SAME_DRONE_M_S2**2 + alone.max():
        raise InputError(
            f"The records do not fit one drone: {records[int(joint.argmax())].path} fits the rest "
            "least. Give only those of one drone in one wind."
        )


def _train(problem: Problem, actor: Actor, run: Run, rng: np.random.Generator) -> list[Candidate]:
    candidates = []
    with progress_bar(run.stage, run.iterations or SETTINGS.iterations) as update:
        for candidate in problem.candidates(actor, run.iterations, rng):
            candidates.append(candidate)
            update(candidate.iterations, _describe(candidate.estimate))
            if run.out_of_time:
                break
        update(candidates[-1].iterations, "")  # The latest network may not be the one that is kept.
    return candidates


def _describe(estimate: Estimate) -> str:
    risk = f"risk {estimate.risk:.1%}"
    if estimate.unsafe == estimate.races:
        return risk
    return f"{risk}, {estimate.time_s:.2f} s, {estimate.policy_share:.0%} flown by the policy"


def _unused(folder: Path, stem: str) -> Path:
    return next(p for n in count(1) if not (p := folder / f"{stem}-{n}.npz").exists())
