"""Load a user's controller from `file.py:Class`."""

import hashlib
import inspect
import pickle
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from tracks.base.errors import InputError

_MODULE_PREFIX = "hjb_racer_user_policy_"


def names_a_class(name: str) -> bool:
    """Return whether a policy's name is meant as `file.py:Class`."""
    return ".py:" in name or name.endswith(".py")


def load_class(reference: str) -> type[Any]:
    """Run the file of a `file.py:Class` once, and return the class."""
    if reference.endswith(".py"):
        raise InputError(f"Name the class too, as {reference}:Class.")
    file, _, name = reference.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"There is no file {file}. Check --policy.")
    found = getattr(_run_file(Path(file).resolve()), name, None)
    if not (isinstance(found, type) and (hasattr(found, "command") or hasattr(found, "thrust"))):
        raise InputError(
            f"{file} has no class {name} with a command or a thrust method. Check --policy."
        )
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise InputError(f"{name}() must work without arguments: {error}.") from error
    return found


def file_of(policy_class: type[Any]) -> str | None:
    """Return the file that `load_class` found this class in, or None if it came another way."""
    module = policy_class.__module__
    return sys.modules[module].__file__ if module.startswith(_MODULE_PREFIX) else None


def unpickle_from(file: str | None, pickled: bytes) -> Any:
    """Unpickle an object whose class may come from a file that this process has not run yet."""
    if file and _module_name(Path(file)) not in sys.modules:
        _run_file(Path(file))
    return pickle.loads(pickled)


def _module_name(path: Path) -> str:
    return _MODULE_PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]


def _run_file(path: Path) -> ModuleType:
    """The file runs under a name of its own, so it may be called anything."""
    module = ModuleType(_module_name(path))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))  # It comes last, so that it hides nothing of ours.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
