"""How a mock is set up, beyond its track and drone."""

from dataclasses import dataclass
from pathlib import Path

from offline.mock.quirks import Quirk
from offline.sim.slow_link import Latency


@dataclass(frozen=True)
class Options:
    clock_speed: float = 1.0
    """Simulated seconds for each real one."""
    padded_names: bool = False
    """Gate00, Gate01, ...: the official client's opponent sorts names as text."""
    logs: Path | None = None
    """The folder for race logs. None: write none."""
    quirks: frozenset[Quirk] = frozenset()
    latency: Latency | None = None
