"""From what a user types after `--policy` to a controller."""

from pathlib import Path
from typing import Any, TypeAlias

from policies.cautious import Cautious
from policies.checkpoint import Checkpoint, load_checkpoint
from policies.controller import Controller
from policies.entrant import Entrant
from policies.spline import SPLINES, SplineController
from policies.user import UserController
from policies.user_files import load_class, names_a_class
from tracks.base.errors import InputError
from tracks.matching import fits_within
from tracks.track import Track

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("*.npz"))}
BEST = "best"
GENERAL = "lookahead"
CAUTIOUS = "cautious"
RACING_LINE = "racing-line"

PolicyChoice: TypeAlias = Any
"""A policy is chosen by a name, a checkpoint file, `file.py:Class`, an `Entrant`, or an object
with `command` or `thrust`."""


def enter(choice: PolicyChoice) -> Entrant:
    """Load the chosen policy, under the name that results will give it."""
    if isinstance(choice, Entrant):
        return choice
    if not isinstance(choice, str | Path):
        return Entrant(type(choice).__name__, UserController(choice))
    name = str(choice)
    if name == BEST:
        return Entrant(name, load_controller(GENERAL), rehearses=True)
    if name == RACING_LINE:
        from policies.racing_line.controller import RacingLine  # SciPy is slow to import.

        return Entrant(name, RacingLine(), rehearses=True)
    if name == CAUTIOUS:
        return Entrant(name, Cautious(find_checkpoint("sl").policy()))
    if name in SPLINES:
        return Entrant(name, SplineController(*SPLINES[name]))
    if names_a_class(name):
        policy_class = load_class(name)
        return Entrant(name, UserController(policy_class()), policy_class=policy_class)
    checkpoint = find_checkpoint(name)
    document = checkpoint.header.track
    tuned_to = document.to_track() if document else None
    return Entrant(name, checkpoint.policy(), tuned_to, both_pads=checkpoint.header.both_pads)


def load_controller(choice: PolicyChoice) -> Controller:
    """Return the chosen policy's controller. Without a track, `best` is the general policy."""
    return enter(choice).controller


def resolve(name: str, track: Track) -> str:
    """Return the name of a checkpoint to train on from. Any name but `best` stays as it is.

    For `best` it is the shipped network that is tuned to these gates, or else the general one.
    """
    if name != BEST:
        return name
    specialists = (enter(shipped) for shipped in SHIPPED if shipped.startswith(f"{GENERAL}-"))
    tuned = (one.name for one in specialists if one.tuned_to and fits_within(one.tuned_to, track))
    return next(tuned, GENERAL)


def find_checkpoint(name_or_path: str) -> Checkpoint:
    """Return a shipped checkpoint, or one from a file. Here `best` is the general policy."""
    return load_checkpoint(checkpoint_path(name_or_path))


def checkpoint_path(name_or_path: str) -> Path:
    """Return the file that `find_checkpoint` reads."""
    if name_or_path in SPLINES:
        raise InputError(f"{name_or_path} is the simulator's own planner, and has no checkpoint.")
    if name_or_path == RACING_LINE:
        raise InputError(f"{RACING_LINE} plans its flight, and has no checkpoint.")
    if name_or_path == CAUTIOUS:
        raise InputError(f"{CAUTIOUS} is sl flown slowly, and has no checkpoint of its own.")
    path = SHIPPED.get(GENERAL if name_or_path == BEST else name_or_path, Path(name_or_path))
    if not path.exists():
        raise InputError(
            f"Unknown policy {name_or_path!r}. Give a checkpoint file or one of "
            f"{', '.join([BEST, RACING_LINE, *SHIPPED, CAUTIOUS, *SPLINES])}."
        )
    return path
