"""How settings change as training goes on. `done` is the part of the run that lies behind."""

_RISE = 20
"""A ramp nears its peak within the first twentieth of the run."""


def ramped(peak: float, done: float) -> float:
    """Return a learning rate that rises quickly to about `peak`, and then falls to nothing."""
    return peak * min(_RISE * done + 0.01, 1 - done)


def geometric(first: float, last: float, done: float) -> float:
    """Return a value that goes from `first` to `last` by the same factor at each step."""
    return float(first * (last / first) ** done)
