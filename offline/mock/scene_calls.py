"""ADRL's calls about the server, the level and the race."""

import asyncio
import math
import re
import time

from offline.mock.dispatch import rpc
from offline.mock.world import VEHICLES, World
from racer.adrl.structs import Pose, Quaternion, Vector
from tracks.files import BUILTIN, load_track
from tracks.track import DEPTH_M, OPENING_M

_FRAME_S = 0.016
_LEVEL_LOAD_S = 2.0
_NO_POSE = Pose(Vector.of([math.nan] * 3), Quaternion.of([math.nan] * 4))


async def next_frame(world: World) -> None:
    """Calls that touch the scene wait for the game thread."""
    frame_s = _FRAME_S / world.clock_speed
    await asyncio.sleep(frame_s - time.monotonic() % frame_s)
    world.catch_up()


@rpc("ping")
async def ping(world: World) -> bool:
    return True


@rpc("getServerVersion", "getMinRequiredClientVersion")
async def version(world: World) -> int:
    return 1


@rpc("simLoadLevel")
async def load_level(world: World, name: str) -> bool:
    """As in ADRL, a bad name also gives true, and the level stays."""
    await asyncio.sleep(_LEVEL_LOAD_S / world.clock_speed)
    if name == world.served.name:
        world.load(world.served)
    elif name in BUILTIN:
        world.load(load_track(name))
    return True


@rpc("reset")
async def reset(world: World) -> None:
    await next_frame(world)
    for vehicle in world.vehicles.values():
        vehicle.reset()


@rpc("simResetRace")
async def reset_race(world: World) -> None:
    await next_frame(world)
    world.end_race()


@rpc("simStartRace")
async def start_race(world: World, tier: int) -> None:
    await next_frame(world)
    world.start_race(tier)


@rpc("simGetLastGatePassed")
async def last_gate_passed(world: World, name: str) -> int:
    return world.last_gates[VEHICLES.index(name)] if name in VEHICLES else -1


@rpc("simGetDisqualified")
async def is_disqualified(world: World, name: str) -> bool:
    return name in VEHICLES and world.disqualified[VEHICLES.index(name)]


@rpc("simPause")
async def pause(world: World, paused: bool) -> None:
    world.paused = paused


@rpc("simIsPaused")
async def is_paused(world: World) -> bool:
    return world.paused


@rpc("simListSceneObjects")
async def list_objects(world: World, pattern: str) -> list[str]:
    await next_frame(world)
    return [name for name in (*world.gates, *VEHICLES) if re.fullmatch(pattern, name)]


@rpc("simGetObjectPose")
async def object_pose(world: World, name: str, add_noise: bool) -> Pose:
    await next_frame(world)
    if name in VEHICLES:
        kinematics = world.vehicle(name).kinematics()
        return Pose(kinematics.position, kinematics.orientation)
    if gate := world.gates.get(name):
        return Pose(Vector.of(gate.position), Quaternion.of(gate.orientation_wxyz))
    return _NO_POSE


@rpc("simGetObjectScale", "simGetObjectScaleInternal")
async def object_scale(world: World, name: str) -> Vector:
    await next_frame(world)
    if gate := world.gates.get(name):
        return Vector(gate.width / OPENING_M, gate.depth / DEPTH_M, gate.height / OPENING_M)
    return Vector(1.0, 1.0, 1.0) if name in VEHICLES else Vector()
