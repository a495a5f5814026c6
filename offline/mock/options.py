"""How a mock is set up, beyond its track and drone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from offline.mock.quirks import Quirk
from offline.mock.settings import Settings, stock_settings
from offline.sim.slow_link import Latency
from tracks.base.progress import say


@dataclass(frozen=True)
class Options:
    """These are a mock's settings.

    Attributes:
        clock_speed: The number of simulated seconds for each real one.
        logs: The folder for race logs. Without one, none are written.
        quirks: The real simulator's traps that the mock shows.
        latency: How slow the network between the mock and its clients is.
        lockstep: Whether its clock moves only while its client waits.
        seed: The seed of its random draws. With one, each race also draws the standard conditions.
        settings: Its vehicles, cameras and sensors. Their `clock_speed` is not read here.
        on_note: It is given each line that the mock has to say, such as of a call that it refused.
    """

    clock_speed: float = 1.0
    logs: Path | None = None
    quirks: frozenset[Quirk] = frozenset()
    latency: Latency | None = None
    lockstep: bool = False
    seed: int | None = None
    settings: Settings = field(default_factory=stock_settings)
    on_note: Callable[[str], None] = say
