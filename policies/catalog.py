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
from tracks.track import Track

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("*.npz"))}
BEST = "best"
GENERAL = "lookahead"
CAUTIOUS = "cautious"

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
        tuned = tuple(enter(shipped) for shipped in SHIPPED if shipped.startswith(f"{GENERAL}-"))
        return Entrant(GENERAL, load_controller(GENERAL), specialists=tuned)
    if name == CAUTIOUS:
        return Entrant(name, Cautious(find_checkpoint("sl").policy()))
    if name in SPLINES:
        return Entrant(name, SplineController(*SPLINES[name]))
    if names_a_class(name):
        policy_class = load_class(name)
        return Entrant(name, UserController(policy_class()), policy_class=policy_class)
    checkpoint = find_checkpoint(name)
    document = checkpoint.header.track
    return Entrant(name, checkpoint.policy(), document.to_track() if document else None)


def load_controller(choice: PolicyChoice) -> Controller:
    """Return the chosen policy's controller. Without a track, `best` is the general policy."""
    return enter(choice).controller


def resolve(name: str, track: Track) -> str:
    """Return the shipped checkpoint that `best` stands for on this track, or any other name."""
    return enter(BEST).choice_for([track]).name if name == BEST else name


def find_checkpoint(name_or_path: str) -> Checkpoint:
    """Return a shipped checkpoint, or one from a file. Here `best` is the general policy."""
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
