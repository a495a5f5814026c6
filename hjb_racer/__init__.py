"""hjb-racer's Python API. Each name is imported when it is first used; see docs/python.md."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hjb_racer.api import evaluate as evaluate
    from hjb_racer.api import load_policy as load_policy
    from hjb_racer.api import race as race
    from policies.controller import View as View
    from policies.drone import Drone as Drone
    from tracks.base.errors import RacerError as RacerError
    from tracks.files import load_track as load_track
    from tracks.track import Gate as Gate
    from tracks.track import Start as Start
    from tracks.track import Track as Track

_HOMES = {
    **dict.fromkeys(("evaluate", "load_policy", "race"), "hjb_racer.api"),
    **dict.fromkeys(("Gate", "Start", "Track"), "tracks.track"),
    "Drone": "policies.drone",
    "View": "policies.controller",
    "RacerError": "tracks.base.errors",
    "load_track": "tracks.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hjb_racer' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)


if find_spec("gymnasium"):
    import_module("gymnasium").register(
        "HjbRacer-v0",
        entry_point="offline.envs.gymnasium_env:RaceEnv",
        vector_entry_point="offline.envs.gymnasium_env:RaceVectorEnv",
    )
