"""From what a user types after `--policy` to a checkpoint."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from policies.checkpoint import Checkpoint, load_checkpoint
from policies.control.disturbance import Cautious
from policies.controller import Policy, View
from policies.custom import CustomPolicy, Thrusting, load_class
from policies.spline import SPLINES, SplinePolicy
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.courses import pack_gates
from tracks.matching import fits_within, packed_gates_fit
from tracks.track import Track

SHIPPED = {p.stem: p for p in sorted(Path(__file__).with_name("shipped").glob("*.npz"))}
BEST, GENERAL, CAUTIOUS = "best", "lookahead", "cautious"
_SAME_PAD_M = 0.5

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
    """The policy itself, ready for the race loop."""
    choice = str(choice) if isinstance(choice, Path) else choice
    if not isinstance(choice, str):
        is_ours = isinstance(choice, SplinePolicy | Cautious | CustomPolicy)
        return choice if is_ours else CustomPolicy(choice)  # type: ignore[return-value, arg-type]
    if _is_class(choice):
        return CustomPolicy(load_class(choice)())
    if choice == CAUTIOUS:
        return Cautious(find_checkpoint("sl").policy())
    return SPLINES.get(choice) or find_checkpoint(choice).policy()


def _is_class(name: str) -> bool:
    return ".py:" in name or name.endswith(".py")


@dataclass(frozen=True)
class Entrant:
    """A loaded policy under its name. It flies as its name would, wherever it is raced."""

    name: str
    policy: Policy | SplinePolicy
    tuned_to: Track | None = None
    specialists: tuple["Entrant", ...] = ()
    """For `best`: each of these flies in its place on the gates that it is tuned to."""
    policy_class: type[Thrusting] | None = None
    """For `file.py:Class`."""

    def renewed(self) -> "Entrant":
        """The entrant for another batch of races. A class that keeps state gets a new instance."""
        if self.policy_class:
            return replace(self, policy=CustomPolicy(self.policy_class()))
        return self

    def on(self, tracks: Sequence[Track], takeoff_height_m: float = 0.0) -> "Entrant":
        """Who flies these tracks. A specialist that is out of place gets a note."""
        if takeoff_height_m:
            tracks = [_with_raised_start(track, takeoff_height_m) for track in tracks]
        for specialist in self.specialists:
            if all(map(specialist._is_tuned_to, tracks)):
                return specialist.on(tracks)
        if self.tuned_to:
            self._note_misfit(self.tuned_to, tracks[0])
        return self

    def _is_tuned_to(self, raced: Track) -> bool:
        return (
            self.tuned_to is not None
            and fits_within(self.tuned_to, raced)
            and abs(self.tuned_to.start.position[2] - raced.start.position[2]) <= _SAME_PAD_M
        )

    def _note_misfit(self, tuned_to: Track, raced: Track) -> None:
        from_pad_m = math.dist(tuned_to.start.position, raced.start.position)
        if not fits_within(tuned_to, raced):
            misfit = f"these are other gates. Try --policy {GENERAL}, or tune it to them"
        elif from_pad_m > _SAME_PAD_M:
            misfit = f"it starts {from_pad_m:.1f} m from its own pad, so it may touch a frame"
        else:
            return
        warnings.warn(f"{self.name} is tuned to {tuned_to.name}, and {misfit}.", stacklevel=1)

    @property
    def period(self) -> int:
        return self._for_view(None).period

    def thrust(self, view: View) -> Array:
        return self._for_view(view).thrust(view)

    def covers(self, view: View) -> Array:
        return self._for_view(view).covers(view)

    def _for_view(self, view: View | None) -> Policy:
        """For a user's own policy that calls this one."""
        if isinstance(self.policy, SplinePolicy):
            raise InputError(f"{self.name} is flown by the simulator, and gives no thrust.")
        for specialist in self.specialists if view else ():
            assert view
            assert specialist.tuned_to
            if packed_gates_fit(pack_gates(specialist.tuned_to.gates), view.gates):
                return specialist._for_view(view)
        return self.policy


def _with_raised_start(track: Track, height_m: float) -> Track:
    x, y, z = track.start.position
    return replace(track, start=replace(track.start, position=(x, y, z - height_m)), ceiling_z=None)


def enter(choice: PolicyChoice) -> Entrant:
    """Load a policy: a shipped one by name, a checkpoint file, or `file.py:Class`."""
    if isinstance(choice, Entrant):
        return choice
    if not isinstance(choice, str | Path):
        return Entrant(type(choice).__name__, load_policy(choice))
    name = str(choice)
    if name == BEST:
        tuned = tuple(enter(shipped) for shipped in SHIPPED if shipped.startswith(f"{GENERAL}-"))
        return Entrant(GENERAL, load_policy(GENERAL), specialists=tuned)
    if _is_class(name):
        policy_class = load_class(name)
        return Entrant(name, CustomPolicy(policy_class()), policy_class=policy_class)
    if name in (CAUTIOUS, *SPLINES):
        return Entrant(name, load_policy(name))
    checkpoint = find_checkpoint(name)
    document = checkpoint.header.track
    return Entrant(name, checkpoint.policy(), document.to_track() if document else None)
