"""Heavy libraries are optional. A command that needs a missing one says what to install."""

from importlib.util import find_spec

from tracks.base.errors import RacerError


def require(module: str, extra: str) -> None:
    """Raise `RacerError` if the module is missing, and name the extra that installs it."""
    if not find_spec(module):
        raise RacerError(f'This needs {module}. From the checkout, run: pip install ".[{extra}]"')
