"""The checkpoint that the user chose to start from."""

import warnings

from policies.catalog import find_checkpoint
from policies.checkpoint import Checkpoint


def starting_checkpoint(name: str) -> Checkpoint:
    """Return a shipped checkpoint or one from a file, and warn if its run was cut short."""
    start = find_checkpoint(name)
    if not start.header.complete:
        warnings.warn(f"{name} was cut short: `{start.header.command}` did not end.", stacklevel=2)
    return start
