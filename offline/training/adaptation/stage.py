"""`adapt`, from the records' paths to the checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypedDict

import numpy as np
import torch

from offline.training.adaptation.link import SampledLink
from offline.training.adaptation.residual_gp import fit, plain_fit
from offline.training.adaptation.residuals import Residuals, residuals_of
from offline.training.adaptation.safety import LEAST_RISK, SETTINGS, Candidate, Estimate, Problem
from offline.training.inputs import keep_input
from offline.training.provenance import Provenance, command_line
from offline.training.rl.networks import Actor
from offline.training.run import Deadline, stage_rng
from offline.training.run_folder import StageFiles
from offline.training.starting import Start
from policies.catalog import BEST, GENERAL, resolve
from policies.observations.catalog import RACE_OBSERVATIONS
from racer.record import Recording, opened, parse_record
from tracks.base.errors import InputError, RacerError
from tracks.base.progress import progress_bar, say
from tracks.base.threads import one_thread_by_default
from tracks.base.writing import claim_unused
from tracks.matching import same_centres
from tracks.plausibility import check_raceable
from tracks.track import Track

_STAGE = "adapt"
_SAME_DRONE_M_S2 = 0.15
"""A record may fit this much better by itself than with the rest. It is 1 % of ADRL's thrust."""


@dataclass(frozen=True)
class Adaptation:
    """The options of `adapt`.

    Attributes:
        out: The folder for the checkpoint.
        policy: The policy to start from. Its drone stays the adapted policy's model.
        track: The track to race. By default it is the one that the records were flown on.
        risk: The share of sampled races that may be unsafe, from 0 to 1.
        sampling: How drones are drawn from the posterior: a name in `SAMPLERS`.
        iterations: It replaces the trainer's own count.
        minutes: Training stops after this long.
        seed: The seed of every random draw.
    """

    out: Path
    policy: str = BEST
    track: Track | None = None
    risk: float = 0.01
    sampling: str = "pathwise"
    iterations: int | None = None
    minutes: float | None = None
    seed: int = 0


class AdaptFigures(TypedDict):
    """What was measured of an adapted policy on sampled drones. Its header holds these too.

    Attributes:
        risk_limit: The share of the races that was allowed to be unsafe.
        risk_before: The share that was unsafe with the starting policy.
        risk: The share that was unsafe with the policy that was kept.
        risk_bound: The upper 95 % confidence bound on `risk`.
        sampled_races: The number of races behind `risk`.
        time_s: The mean time of the clean races, or None if there were none.
        policy_share: The share of the steps that the policy flew.
        iterations: The iterations behind the policy that was kept.
        model: `simulator_error` and `model_error` in m/s², and `coverage`, on held-out flight.
    """

    risk_limit: float
    risk_before: float
    risk: float
    risk_bound: float
    sampled_races: int
    time_s: float | None
    policy_share: float
    iterations: int
    model: dict[str, float]


class AdaptResult(AdaptFigures):
    """What `adapt --json` prints.

    Attributes:
        checkpoint: The adapted policy's path, or None if the risk was not met.
        safest: The safest policy's path if the risk was not met, and otherwise None.
        met: Whether the risk was shown to be under the limit.
        track: The track's name.
    """

    checkpoint: str | None
    safest: str | None
    met: bool
    track: str


@one_thread_by_default()
def adapt(paths: Sequence[Path], options: Adaptation) -> AdaptResult:
    """Fit a policy to the drone that flew the records at these paths, and save it."""
    if options.risk < LEAST_RISK:
        raise RacerError(
            f"A risk under {100 * LEAST_RISK:g} % cannot be shown. Give a larger --risk."
        )
    paths = list({path.resolve(): path for path in paths}.values())
    records = list(map(_read, paths))
    track = options.track or _track_of(records)
    start, actor = _start_and_actor(resolve(options.policy, track))
    check_raceable(track, actor.drone.radius)
    deadline = Deadline(options.minutes)
    residuals = residuals_of(records, actor.drone)
    _check_one_drone(residuals, records)
    files = StageFiles(options.out, _STAGE)
    with files.claim():
        start.keep_copy(options.out)
        kept = tuple(keep_input(path, options.out) for path in paths)
        provenance = replace(_provenance(options, track, actor), start=start.source, records=kept)
        return _fit_and_train(options, files, provenance, deadline, residuals, actor)


def _provenance(options: Adaptation, track: Track, actor: Actor) -> Provenance:
    flags = {
        "--track": track.name,
        "--policy": Path(options.policy).name,
        "--iterations": options.iterations,
        "--risk": f"{100 * options.risk:g}%",
        "--sampling": options.sampling,
    }
    command = command_line([_STAGE, "RECORDS"], options.seed, flags)
    return Provenance(_STAGE, command, options.seed, track, actor.drone)


def _fit_and_train(
    options: Adaptation,
    files: StageFiles,
    provenance: Provenance,
    deadline: Deadline,
    residuals: Residuals,
    actor: Actor,
) -> AdaptResult:
    track = provenance.track
    assert track
    torch.manual_seed(options.seed)
    rng = stage_rng(_STAGE, options.seed)
    gp, score = fit(residuals, rng)
    say(
        f"On held-out flight our simulator is off by {score.simulator_error:.2f} m/s², and the "
        f"model by {score.model_error:.2f}. Its 95 % intervals cover {score.coverage:.1%}."
    )
    connect = partial(SampledLink, gp, options.sampling, drone=actor.drone)
    problem = Problem(track, connect, options.risk, actor.drone, actor.observation)
    iterations = options.iterations or SETTINGS.iterations
    candidates = _train(problem, actor, iterations, deadline, rng)
    chosen = problem.choose(candidates, rng)

    met = problem.is_met_by(chosen)
    estimate = chosen.estimate
    complete = candidates[-1].iterations == iterations
    figures = AdaptFigures(
        risk_limit=options.risk,
        risk_before=candidates[0].estimate.risk,
        risk=estimate.risk,
        risk_bound=estimate.risk_bound,
        sampled_races=estimate.races,
        time_s=round(estimate.time_s, 3) if math.isfinite(estimate.time_s) else None,
        policy_share=estimate.policy_share,
        iterations=chosen.iterations,
        model=score._asdict(),
    )
    checkpoint = provenance.checkpoint(
        "network", actor.observation, chosen.arrays, figures, complete=complete
    )
    over_risk = (files.folder / f"over-risk-{number}.npz" for number in count(1))
    path = files.checkpoint if met else claim_unused(over_risk)
    checkpoint.save(path, replace=not met)
    if not complete:
        say(f"Stopped at --minutes {options.minutes:g}.")
    say(f"Kept the network of iteration {chosen.iterations}: {_describe(estimate)}.")
    return {
        "checkpoint": str(path) if met else None,
        "safest": None if met else str(path),
        "met": met,
        "track": track.name,
        **figures,
    }


def _read(path: Path) -> Recording:
    with opened(path) as text:
        return parse_record(path, text)


def _track_of(records: Sequence[Recording]) -> Track:
    first, *others = (record.header.track.to_track() for record in records)
    if not all(same_centres(first, other) for other in others):
        raise InputError("The records are from several tracks. Choose one with --track.")
    return first


def _start_and_actor(name: str) -> tuple[Start, Actor]:
    advice = f"Give --policy {BEST}, {GENERAL} or a checkpoint trained from them."
    try:
        start = Start.named(name)
    except InputError as error:
        raise InputError(f"{error} {advice}") from error
    checkpoint = start.checkpoint
    assert checkpoint
    if not any(map(checkpoint.is_network_with, RACE_OBSERVATIONS)):
        raise InputError(f"adapt trains a network that sees three gates, not {name}. {advice}")
    return start, Actor.from_checkpoint(checkpoint, RACE_OBSERVATIONS, checkpoint.header.drone)


def _check_one_drone(residuals: Residuals, records: Sequence[Recording]) -> None:
    """Refuse records of several drones, since a model of them all would predict none's risk."""
    _, errors_together = plain_fit(residuals)
    joint = np.zeros(len(records))
    alone = np.zeros(len(records))
    for number in np.unique(residuals.record):
        own = residuals.record == number
        joint[number] = errors_together[own].mean()
        alone[number] = plain_fit(residuals.take(own))[1].mean()
    if (joint - alone).max() > _SAME_DRONE_M_S2**2 + alone.max():
        raise InputError(
            f"The records do not fit one drone: {records[int(joint.argmax())].path} fits the rest "
            "least. Give only those of one drone in one wind."
        )


def _train(
    problem: Problem, actor: Actor, iterations: int, deadline: Deadline, rng: np.random.Generator
) -> list[Candidate]:
    candidates = []
    with progress_bar(_STAGE, iterations) as update:
        for candidate in problem.candidates(actor, iterations, rng):
            candidates.append(candidate)
            update(candidate.iterations, _describe(candidate.estimate))
            if deadline.has_passed:
                break
        update(candidates[-1].iterations, "")  # The latest network may not be the one that is kept.
    return candidates


def _describe(estimate: Estimate) -> str:
    risk = f"risk {estimate.risk:.1%}"
    if estimate.unsafe == estimate.races:
        return risk
    return f"{risk}, {estimate.time_s:.2f} s, {estimate.policy_share:.0%} flown by the policy"
