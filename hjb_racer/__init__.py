"""Race drones in AirSim Drone Racing Lab (ADRL), and train the policies that fly them.

    import hjb_racer

    row = hjb_racer.evaluate("lookahead", "Qualifier_Tier_1", races=100)
    result = hjb_racer.race("best", sim="localhost")

Each verb returns what its command prints with `--json`, and raises `RacerError` if it fails.
Units are SI, and world axes are north, east and down. Remarks and progress bars appear only if the
logger "hjb_racer" is enabled for INFO. Importing this package also registers the Gymnasium
environment "HjbRacer-v0". docs/python.md is the manual.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from hjb_racer.clashes import check_nothing_is_hidden

if TYPE_CHECKING:
    from hjb_racer.arguments import load_policy
    from hjb_racer.commands.adapt import adapt
    from hjb_racer.commands.doctor import doctor
    from hjb_racer.commands.evaluate import evaluate
    from hjb_racer.commands.export import export
    from hjb_racer.commands.inspect import inspect
    from hjb_racer.commands.mock import Mock, mock
    from hjb_racer.commands.observe import observe
    from hjb_racer.commands.optimum import optimum
    from hjb_racer.commands.race import race
    from hjb_racer.commands.report import report
    from hjb_racer.commands.reproduce import reproduce
    from hjb_racer.commands.solve_hjb import solve_hjb
    from hjb_racer.commands.train import train
    from offline.hjb.value_function import ValueFunction
    from policies.agent import Agent
    from policies.controller import Command, Controller, Route, View
    from policies.drone import Drone, load_drone
    from tracks.base.errors import InputError, RacerError
    from tracks.files import load_track
    from tracks.obstacles import Box, Cylinder, Sphere
    from tracks.track import Gate, Start, Track

__version__ = "0.2.0"
__all__ = [
    "Agent",
    "Box",
    "Command",
    "Controller",
    "Cylinder",
    "Drone",
    "Gate",
    "InputError",
    "Mock",
    "RacerError",
    "Route",
    "Sphere",
    "Start",
    "Track",
    "ValueFunction",
    "View",
    "adapt",
    "doctor",
    "evaluate",
    "export",
    "inspect",
    "load_drone",
    "load_policy",
    "load_track",
    "mock",
    "observe",
    "optimum",
    "race",
    "report",
    "reproduce",
    "solve_hjb",
    "train",
]

_HOMES = {
    **dict.fromkeys(("Command", "Controller", "Route", "View"), "policies.controller"),
    **dict.fromkeys(("Drone", "load_drone"), "policies.drone"),
    **dict.fromkeys(("Gate", "Start", "Track"), "tracks.track"),
    **dict.fromkeys(("Box", "Cylinder", "Sphere"), "tracks.obstacles"),
    **dict.fromkeys(("InputError", "RacerError"), "tracks.base.errors"),
    "Agent": "policies.agent",
    "Mock": "hjb_racer.commands.mock",
    "ValueFunction": "offline.hjb.value_function",
    "load_policy": "hjb_racer.arguments",
    "load_track": "tracks.files",
}
"""Every other name is a verb, whose module in `hjb_racer.commands` has the same name."""


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, since most of them load numba."""
    if name not in __all__:
        raise AttributeError(f"module 'hjb_racer' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, f"hjb_racer.commands.{name}")), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


check_nothing_is_hidden()
if find_spec("gymnasium"):
    import_module("gymnasium").register(
        "HjbRacer-v0",
        entry_point="hjb_racer.environment.single:RaceEnv",
        vector_entry_point="hjb_racer.environment.vector:RaceVectorEnv",
    )
