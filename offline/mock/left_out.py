"""The calls that the official client can send and the mock refuses."""

_UNBOUND = "ADRL does not serve it either"
_NO_REMOTE_CONTROL = "the mock has no remote control"

LEFT_OUT = {
    "moveByAngleZ": _UNBOUND,
    "moveByAngleThrottle": _UNBOUND,
    "waitOnLastTask": _UNBOUND,
    "simSetTextureFromUrl": _UNBOUND,
    "moveByManual": _NO_REMOTE_CONTROL,
    "moveByRC": _NO_REMOTE_CONTROL,
    "simGetMeshPositionVertexBuffers": "the mock has none of Unreal's meshes",
}
"""This holds the reason for each, by its wire name. docs/simulator.md has the same list."""
