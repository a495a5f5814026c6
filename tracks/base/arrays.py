"""The names that annotations give to NumPy arrays and to their records."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""A record is one element of a structured array. In a kernel, its fields are attributes."""


def read_only(array: Array) -> Array:
    """Return a view of the array that refuses to be written to."""
    view: Array = np.asarray(array).view()
    view.flags.writeable = False
    return view
