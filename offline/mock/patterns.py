"""Match names against a client's regular expression, in bounded time.

A match cannot be interrupted, and it would stop the mock's clock. So a pattern is refused
beforehand if it could backtrack for long.
"""

import math
import re
from collections.abc import Collection

_MAX_LENGTH = 1000
_MAX_STEPS = 10**8
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_PYTHON_ONLY = re.compile(r"\(\?[^:=!]")
"""ADRL's expressions are those of C++, which has no inline flags, names or comments."""


def matching(pattern: str, names: Collection[str], flags: int = 0) -> list[str]:
    """Return the names that the pattern matches as a whole, or raise `ValueError`."""
    if _PYTHON_ONLY.search(pattern):
        raise ValueError("the regular expression has syntax that C++ lacks")
    if len(pattern) > _MAX_LENGTH or _REPEATED_GROUP.search(pattern):
        raise ValueError("the regular expression is too long, or repeats a group")
    if sum(_most_steps(pattern, len(name)) for name in names) > _MAX_STEPS:
        raise ValueError("the regular expression could take too long")
    compiled = re.compile(pattern, flags)
    return [name for name in names if compiled.fullmatch(name)]


def _most_steps(pattern: str, length: int) -> int:
    """Return a bound on the work to match a name of this length, if no group is repeated."""
    repeats = sum(map(pattern.count, "*+{"))
    bars = pattern.count("|")
    splits = math.comb(length + repeats, repeats)
    options: int = 2 ** pattern.count("?")
    branches: int = min(2**bars, (bars + 1) ** (pattern.count("(") + 1))
    return splits * options * branches * len(pattern)
