"""How a mock is set up, beyond its track and drone."""

from dataclasses import dataclass
from pathlib import Path

from offline.mock.quirks import Quirk
from offline.sim.slow_link import Latency


@dataclass(frozen=True)
class Options:
    """These are a mock's settings.

    Attributes:
        clock_speed: The number of simulated seconds for each real one.
        padded_names: Whether gates are named Gate00, Gate01 and so on. The official client's
            opponent needs that, since it sorts names as text.
        logs: The folder for race logs. Without one, none are written.
        quirks: The real simulator's traps that the mock shows.
        latency: How slow the network between the mock and its clients is.
    """

    clock_speed: float = 1.0
    padded_names: bool = False
    logs: Path | None = None
    quirks: frozenset[Quirk] = frozenset()
    latency: Latency | None = None
