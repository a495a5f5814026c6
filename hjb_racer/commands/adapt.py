"""`adapt`: fit a policy to the drone that flew some records."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hjb_racer.arguments import (
    PathChoice,
    TrackChoice,
    as_folder,
    as_integer,
    as_path,
    as_paths,
    as_positive,
    as_seed,
    as_track,
)
from hjb_racer.printing import print_line
from policies.catalog import BEST
from tracks.base.errors import RacerError
from tracks.base.extras import require
from tracks.base.values import as_choice, checked_number

if TYPE_CHECKING:
    from offline.training.adaptation.stage import AdaptResult


def adapt(
    records: PathChoice | Sequence[PathChoice],
    out: PathChoice,
    *,
    policy: PathChoice = BEST,
    track: TrackChoice | None = None,
    risk: float = 0.01,
    sampling: str = "pathwise",
    iterations: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
) -> "AdaptResult":
    """Fit a policy to the drone that flew these records. This needs the `adapt` extra.

    Args:
        records: A flight record, or a list of them, of one drone in one wind.
        out: The folder for the checkpoint.
        policy: "best", "lookahead", or a checkpoint that was trained from them.
        track: The `Track`, built-in track or file to race. By default it is that of the records.
        risk: The share of sampled races that may be unsafe, from 0 to 1.
        sampling: "pathwise", or one of the baselines "step-by-step" and "mean".
        iterations: How many iterations to run, in place of the default.
        minutes: How long to train before stopping early.
        seed: The same seed gives the same run.

    Returns:
        A dict that says whether the risk was `met`, with the path of the `checkpoint` if it was and
        of the `safest` policy if not, the lap's `time_s` in seconds, its `risk`, and more.
    """
    require("gpytorch", "adapt")
    from offline.training.adaptation import stage
    from offline.training.adaptation.sampling import SAMPLERS

    options = stage.Adaptation(
        out=as_folder("out", out),
        policy=policy if isinstance(policy, str) else str(as_path("policy", policy)),
        track=None if track is None else as_track(track),
        risk=checked_number("risk", risk, 0, 1),
        sampling=as_choice("sampling", sampling, SAMPLERS),
        iterations=None if iterations is None else as_integer("iterations", iterations),
        minutes=None if minutes is None else as_positive("minutes", minutes),
        seed=as_seed(seed),
    )
    return stage.adapt(as_paths("records", records), options)


def check_risk_is_met(result: "AdaptResult") -> None:
    """Raise `RacerError`, with advice, if `adapt` found no policy under its limit of risk."""
    if not result["met"]:
        raise RacerError(
            f"No policy was shown to lap under a risk of {100 * result['risk_limit']:g} %. Record "
            "more flight, give more --iterations, or start from --policy lookahead."
        )


def print_adaptation(result: "AdaptResult") -> None:
    """Print what `adapt` returned."""
    lap = "none is clean"
    if result["time_s"]:
        lap = f"{result['time_s']:.2f} s, flown by policy {result['policy_share']:.1%}"
    print_line(f"On {result['sampled_races']} sampled races of {result['track']}:")
    print_line(f"  lap   {lap}")
    print_line(
        f"  risk  {result['risk']:.2%}; under {result['risk_bound']:.2%} with 95 % confidence"
    )
    print_line(f"        {result['risk_before']:.1%} before adapting")
    print_line(
        f"Wrote {result['checkpoint']}" if result["met"] else f"The safest is {result['safest']}"
    )
