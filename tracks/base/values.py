"""Check the numbers that users give, and store them as plain floats."""

import reprlib
from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

from tracks.base.errors import BadValueError, InputError


def checked_number(name: str, value: Any, least: float, most: float) -> float:
    """Return `value` as a float, if it is a real number in the range. NaN is in no range."""
    # The test for `float` comes first because it is ten times quicker than that for `Real`.
    is_number = type(value) is float or (not isinstance(value, bool) and isinstance(value, Real))
    if not (is_number and least <= value <= most):
        raise BadValueError(
            f"{name} must be a number from {least:g} to {most:g}, not {describe(value)}."
        )
    return float(value)


def checked_vector(name: str, value: Any, length: int, limit: float) -> tuple[float, ...]:
    """Return a sequence or an array of `length` numbers within ±`limit` as a tuple of floats."""
    if type(value) is tuple and len(value) == length:
        # Training builds hundreds of thousands of gates, whose numbers are right as they are.
        for part in value:
            if type(part) is not float or not -limit <= part <= limit:
                break
        else:
            return value
    parts = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(parts, Sequence) or isinstance(parts, str | bytes) or len(parts) != length:
        raise BadValueError(f"{name} must be {length} numbers, not {describe(value)}.")
    return tuple(
        checked_number(f"{name}[{index}]", part, -limit, limit) for index, part in enumerate(parts)
    )


def as_choice(name: str, choice: object, choices: Collection[str]) -> str:
    """Return the argument of this name, if it is one of the choices."""
    if not (isinstance(choice, str) and choice in choices):
        raise InputError(f"{name} is {describe(choice)}. Give one of {', '.join(choices)}.")
    return choice


def describe(value: object) -> str:
    """Show any value briefly and on one line."""
    return " ".join(reprlib.repr(value).split())
