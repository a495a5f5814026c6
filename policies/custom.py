"""A user's own policy: any object with `thrust(view)`, perhaps loaded from `file.py:Class`."""

import inspect
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from policies.policy import View
from tracks.errors import InputError
from tracks.jit import Array


class Thrusting(Protocol):
    """It may also have `period` and `covers`, as `policies.policy.Policy` does."""

    def thrust(self, view: View) -> ArrayLike: ...


@dataclass(frozen=True)
class CustomPolicy:
    """Supplies the defaults, and checks what the kernels would take on trust."""

    theirs: Thrusting

    def __post_init__(self) -> None:
        if isinstance(self.theirs, type) or not hasattr(self.theirs, "thrust"):
            raise InputError(f"{self.theirs!r} is no policy. Give an object with a thrust method.")

    @property
    def period(self) -> int:
        return max(int(getattr(self.theirs, "period", 1)), 1)

    def thrust(self, view: View) -> Array:
        thrust = np.array(self.theirs.thrust(view), np.float32, order="C")
        if thrust.shape != (len(view.states), 3) or not np.isfinite(thrust).all():
            raise InputError(
                f"{type(self.theirs).__name__}.thrust must return finite numbers of shape "
                f"({len(view.states)}, 3), a row for each drone. Its shape was {thrust.shape}."
            )
        return thrust

    def covers(self, view: View) -> Array:
        covered = self.theirs.covers(view) if hasattr(self.theirs, "covers") else True
        return np.array(np.broadcast_to(covered, len(view.states)), bool)


def load_custom(reference: str) -> CustomPolicy:
    """The file runs under a name of its own, so it may be called anything."""
    if reference.endswith(".py"):
        raise InputError(f"Name the class too, as {reference}:Class.")
    file, _, name = reference.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"There is no file {file}. Check --policy.")
    sys.path.append(str(Path(file).resolve().parent))  # last, so that it hides nothing of ours
    found = runpy.run_path(file, run_name="hjb_racer_custom_policy").get(name)
    if not (isinstance(found, type) and hasattr(found, "thrust")):
        raise InputError(f"{file} has no class {name} with a thrust method. Check --policy.")
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise InputError(f"{name}() must work without arguments: {error}.") from error
    return CustomPolicy(found())
