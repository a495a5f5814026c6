"""ADRL's calls that change only what Unreal displays. The mock checks them, and draws nothing."""

from typing import Annotated

from msgspec import Meta

from offline.mock.dispatch import rpc, serve_without_effect
from offline.mock.notes import Topic
from offline.mock.world import World
from racer.adrl.structs import Pose, Vector

_Points = list[Vector]
_Colour = list[float]

WITHOUT_EFFECT: dict[str, tuple[object, ...]] = {
    "simPlotPoints": (_Points, _Colour, float, float, bool),
    "simPlotLineStrip": (_Points, _Colour, float, float, bool),
    "simPlotLineList": (_Points, _Colour, float, float, bool),
    "simPlotArrows": (_Points, _Points, _Colour, float, float, float, bool),
    "simPlotStrings": (list[str], _Points, float, _Colour, float),
    "simPlotTransforms": (list[Pose], float, float, float, bool),
    "simPlotTransformsWithNames": (list[Pose], list[str], float, float, float, _Colour, float),
    "simFlushPersistentMarkers": (),
    "simSetTraceLine": (_Colour, float, str),
    "simSetTimeOfDay": (bool, str, bool, float, float, bool),
    "simEnableWeather": (bool,),
    "simSetWeatherParameter": (int, float),
}
"""This holds the types of each call's arguments."""
serve_without_effect(WITHOUT_EFFECT)


@rpc("simSwapTextures")
async def swap_textures(
    world: World, tags: str, texture: int, component: int, material: int
) -> list[str]:
    """Return the objects whose texture was swapped. None of the mock's has a tag."""
    return []


@rpc("simPrintLogMessage")
async def print_log_message(
    world: World, message: str, value: str, severity: Annotated[int, Meta(ge=0, le=255)]
) -> None:
    """Make a note of a message for the screen. Only its first value is shown."""
    world.notes.say(Topic.MESSAGE, f"A client logs: {message}{value}", kind=message)
