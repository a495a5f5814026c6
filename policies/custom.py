"""A user's own policy: any object with `thrust(view)`, perhaps loaded from `file.py:Class`."""

import hashlib
import inspect
import pickle
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from policies.controller import View
from tracks.base.arrays import Array
from tracks.base.errors import InputError

_MODULE_PREFIX = "hjb_racer_custom_policy_"


class Thrusting(Protocol):
    """It may also have `period` and `covers`, as `policies.controller.Policy` does."""

    def thrust(self, view: View) -> ArrayLike: ...


class CustomPolicy:
    """Supplies the defaults, shows the policy copies, and checks what kernels take on trust."""

    def __init__(self, theirs: Thrusting) -> None:
        if isinstance(theirs, type) or not hasattr(theirs, "thrust"):
            raise InputError(f"{theirs!r} is no policy. Give an object with a thrust method.")
        self.theirs = theirs
        self._true_gates: Array | None = None

    @property
    def period(self) -> int:
        return max(int(getattr(self.theirs, "period", 1)), 1)

    def thrust(self, view: View) -> Array:
        thrust = np.array(self.theirs.thrust(self._copy_of(view)), np.float32, order="C")
        if thrust.shape != (len(view.states), 3) or not np.isfinite(thrust).all():
            raise InputError(
                f"{type(self.theirs).__name__}.thrust must return finite numbers of shape "
                f"({len(view.states)}, 3), a row for each drone. Its shape was {thrust.shape}."
            )
        return thrust

    def covers(self, view: View) -> Array:
        has_domain = hasattr(self.theirs, "covers")
        covered = self.theirs.covers(self._copy_of(view)) if has_domain else True  # type: ignore[attr-defined]
        return np.array(np.broadcast_to(covered, len(view.states)), bool)

    def _copy_of(self, view: View) -> View:
        """Whatever the policy writes to this, the referee and the simulator do not see."""
        if view.gates is not self._true_gates:
            self._true_gates = view.gates
            self._gates = view.gates.copy()
        return View(view.states.copy(), self._gates, view.courses.copy(), view.next_gate.copy())

    def __reduce__(self) -> tuple[Any, ...]:
        """A class from `file.py:Class` can be unpickled only after its file has run."""
        module = type(self.theirs).__module__
        if not module.startswith(_MODULE_PREFIX):
            return CustomPolicy, (self.theirs,)
        return _unpickle, (sys.modules[module].__file__, pickle.dumps(self.theirs))


def _unpickle(file: str, pickled: bytes) -> CustomPolicy:
    if _module_name(Path(file)) not in sys.modules:
        _run_file(Path(file))
    return CustomPolicy(pickle.loads(pickled))


def _module_name(path: Path) -> str:
    return _MODULE_PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]


def _run_file(path: Path) -> ModuleType:
    """The file runs under a name of its own, so it may be called anything."""
    loader = SourceFileLoader(_module_name(path), str(path))
    spec = spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))  # Last, so that it hides nothing of ours.
    exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    return module


def load_class(reference: str) -> type[Thrusting]:
    """Run the file of a `file.py:Class` once, and return the class."""
    if reference.endswith(".py"):
        raise InputError(f"Name the class too, as {reference}:Class.")
    file, _, name = reference.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"There is no file {file}. Check --policy.")
    found = getattr(_run_file(Path(file).resolve()), name, None)
    if not (isinstance(found, type) and hasattr(found, "thrust")):
        raise InputError(f"{file} has no class {name} with a thrust method. Check --policy.")
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise InputError(f"{name}() must work without arguments: {error}.") from error
    return found
