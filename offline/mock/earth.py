"""Where on Earth the level is, which is AirSim's default place in Redmond."""

import math
from typing import Any

from tracks.space import Point

_RADIUS_M = 6378137.0
_LATITUDE_DEG = 47.641468
_LONGITUDE_DEG = -122.140165
_ALTITUDE_M = 122.0
_NORTH_M_PER_DEG = math.radians(_RADIUS_M)
_EAST_M_PER_DEG = _NORTH_M_PER_DEG * math.cos(math.radians(_LATITUDE_DEG))


class GeoReply(dict[str, Any]):
    """A reply that holds a latitude. It is sent as float64, since float32 steps by 0.4 m there."""


def geo_point(position: Point) -> dict[str, float]:
    """Return a global position as degrees of latitude and longitude, and metres above the sea."""
    north, east, down = position
    return {
        "latitude": _LATITUDE_DEG + north / _NORTH_M_PER_DEG,
        "longitude": _LONGITUDE_DEG + east / _EAST_M_PER_DEG,
        "altitude": _ALTITUDE_M - down,
    }
