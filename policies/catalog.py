"""From what a user types after `--policy` to a checkpoint."""

from pathlib import Path
from typing import TypeAlias

from policies.checkpoint import Checkpoint, load_checkpoint
from policies.custom import CustomPolicy, Thrusting, load_custom
from policies.policy import Policy
from policies.spline import SPLINES, SplinePolicy
from policies.trim import Cautious
from tracks.errors import InputError
from tracks.matching import fits_within
from tracks.track import Track

SHIPPED = {p.stem: p for p in sorted(Path(__file__).with_name("shipped").glob("*.npz"))}
BEST, GENERAL, CAUTIOUS = "best", "lookahead", "cautious"


PolicyChoice: TypeAlias = str | Path | Thrusting | SplinePolicy
"""A name, a checkpoint file, `file.py:Class`, or a policy itself."""


def resolve(name: PolicyChoice, track: Track) -> PolicyChoice:
    """`best` stands for the shipped specialist for these gates, or else the general policy.
    Any other choice stands for itself."""
    if name != BEST:
        return name
    for shipped in SHIPPED:
        if shipped.startswith(f"{GENERAL}-"):
            tuned_to = find_checkpoint(shipped).header.track
            if tuned_to and fits_within(tuned_to.to_track(), track):
                return shipped
    return GENERAL


def find_checkpoint(name_or_path: str) -> Checkpoint:
    """Without a track, `best` is the general policy."""
    if name_or_path in SPLINES:
        raise InputError(f"{name_or_path} is the simulator's own planner, and has no checkpoint.")
    if name_or_path == CAUTIOUS:
        raise InputError(f"{CAUTIOUS} is sl flown slowly, and has no checkpoint of its own.")
    path = SHIPPED.get(GENERAL if name_or_path == BEST else name_or_path, Path(name_or_path))
    if not path.exists():
        raise InputError(
            f"Unknown policy {name_or_path!r}. Give a checkpoint file or one of "
            f"{', '.join([BEST, *SHIPPED, CAUTIOUS, *SPLINES])}."
        )
    return load_checkpoint(path)


def load_policy(choice: PolicyChoice) -> Policy | SplinePolicy:
    choice = str(choice) if isinstance(choice, Path) else choice
    if not isinstance(choice, str):
        return choice if isinstance(choice, SplinePolicy | Cautious) else CustomPolicy(choice)
    if ".py:" in choice or choice.endswith(".py"):
        return load_custom(choice)
    if choice == CAUTIOUS:
        return Cautious(find_checkpoint("sl").policy())
    return SPLINES.get(choice) or find_checkpoint(choice).policy()


def name_of(choice: PolicyChoice) -> str:
    return str(choice) if isinstance(choice, str | Path) else type(choice).__name__
