"""Settings that make a run take a fraction of a second, for tests of what does not need size."""

FEW_DRONES = {"optimiser.drones": 32}
COARSE_TABLE = {"hjb.grid": 0.2, "cloning.iterations": 3}
SHORT_FLIGHTS = FEW_DRONES | {"optimiser.pathwise.drones": 32, "optimiser.horizon": 48}
"""The horizon still holds a whole race of two gates, so the pathwise gradient is not zero."""
FEW_LINES = {"imitation.lines": 2, "imitation.races": 8, "imitation.steps": 4}

SMALL_QUICK = FEW_DRONES | COARSE_TABLE
SMALL_LOOKAHEAD = SHORT_FLIGHTS | FEW_LINES


def as_options(changes):
    """Return the settings as the command line takes them."""
    return tuple(f"--set={key}={value}" for key, value in changes.items())
