"""Our packages have common names, so a module of the user's can hide one of them."""

from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("tracks", "policies", "racer", "offline")


def check_nothing_is_hidden() -> None:
    """Raise `ImportError` if Python would import another module in place of one of our packages."""
    for name in _PACKAGES:
        spec = find_spec(name)
        if not (spec and spec.origin):  # A folder without an __init__.py hides nothing.
            continue
        found = Path(spec.origin)
        ours = Path(__file__).parents[1] / name / "__init__.py"
        if found.resolve() != ours.resolve():
            theirs = found.parent if spec.submodule_search_locations else found
            raise ImportError(
                f"{theirs} hides hjb-racer's own package `{name}`. Give it another name.",
                name=name,
                path=spec.origin,
            )
