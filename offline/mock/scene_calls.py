"""ADRL's calls about the server, the level and the race."""

import asyncio
import math
import re
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from offline.mock.dispatch import rpc
from offline.mock.quirks import Quirk
from offline.mock.vehicle import VEHICLES, Vehicle
from offline.mock.world import World
from racer.adrl.structs import Pose, Quaternion, Vector
from tracks.files import BUILTIN, load_track
from tracks.track import DEPTH_M, OPENING_M, Orientation

_FRAME_S = 0.016
_LEVEL_LOAD_S = 2.0
_NO_POSE = Pose(Vector.of([math.nan] * 3), Quaternion.of([math.nan] * 4))


async def next_frame(world: World) -> None:
    """Wait for the game's next frame, as ADRL's calls that touch the scene do."""
    frame_s = _FRAME_S / world.options.clock_speed
    await asyncio.sleep(frame_s - world.clock.wall_s() % frame_s)
    world.catch_up()


@rpc("ping")
async def ping(world: World) -> bool:
    """Answer that the server is there."""
    return True


@rpc("getServerVersion", "getMinRequiredClientVersion")
async def version(world: World) -> int:
    """Return the protocol's version, which is also the oldest that a client may have."""
    return 1


@rpc("simLoadLevel")
async def load_level(world: World, name: str) -> bool:
    """Load the served track or a built-in one. As in ADRL, a bad name also gives true."""
    await asyncio.sleep(_LEVEL_LOAD_S / world.options.clock_speed)
    if name == world.served.name or name in BUILTIN:
        world.reloads = world.reloads + 1 if name == world.level.track.name else 0
        world.load(world.served if name == world.served.name else load_track(name))
    return True


@rpc("reset")
async def reset(world: World) -> None:
    """Put every vehicle at the spawn point, without API control."""
    if world.has(Quirk.HANGING_RESET):
        await asyncio.Event().wait()
    await next_frame(world)
    for vehicle in world.vehicles.values():
        vehicle.reset()


@rpc("simResetRace")
async def reset_race(world: World) -> None:
    """End any race, and put the drones on the pads."""
    await next_frame(world)
    world.reset_race()


@rpc("simStartRace")
async def start_race(world: World, tier: int) -> None:
    """Start a race of this tier, unless one is running."""
    await next_frame(world)
    world.start_race(tier)


@rpc("simDisableRaceLog")
async def disable_race_log(world: World) -> None:
    """Write no log of later races."""
    world.logging = False


@rpc("simGetLastGatePassed")
async def last_gate_passed(world: World, name: str) -> int:
    """Return the index of the vehicle's last pass, or −1 without a race or such a vehicle."""
    return world.race.last_gates[VEHICLES.index(name)] if world.race and name in VEHICLES else -1


@rpc("simGetDisqualified")
async def is_disqualified(world: World, name: str) -> bool:
    """Return whether the vehicle is out of the latest race."""
    return bool(world.race and name in VEHICLES and world.race.disqualified[VEHICLES.index(name)])


@rpc("simContinueForTime")
async def continue_for_time(world: World, wall_s: float) -> None:
    """Run for so many seconds of wall time, and then pause."""
    world.clock.paused = False
    await asyncio.sleep(wall_s)
    world.catch_up()
    world.clock.paused = True


@rpc("simPause")
async def pause(world: World, paused: bool) -> None:
    """Stop the simulated clock, or let it run on."""
    world.clock.paused = paused


@rpc("simIsPaused")
async def is_paused(world: World) -> bool:
    """Return whether the simulated clock is stopped."""
    return world.clock.paused


@rpc("simListSceneObjects")
async def list_objects(world: World, pattern: str) -> list[str]:
    """Return the names of the gates and vehicles that match a regular expression."""
    await next_frame(world)
    gates = list(world.level.gate_numbers)
    if world.has(Quirk.SLOW_LEVEL):  # There are no gates at first, then a few, and then all.
        loading_s = world.clock.wall_s() - world.loaded_at
        gates = gates[: int(len(gates) * min(max(loading_s - 0.6, 0) / 0.2, 1))]
    strays = ("GateSpawner", "Gate_Banner_2") if world.has(Quirk.STRAY_ACTORS) else ()
    return [name for name in (*gates, *strays, *VEHICLES) if re.fullmatch(pattern, name)]


@rpc("simGetObjectPose")
async def object_pose(world: World, name: str, add_noise: bool) -> Pose:
    """Return a gate's or a vehicle's pose in the global frame, or NaN for an unknown name."""
    await next_frame(world)
    if world.has(Quirk.NAN_POSES) and world.rng.random() < 0.3:
        return _NO_POSE
    if vehicle := world.vehicles.get(name):
        return Pose(Vector.of(vehicle.get("pos")), Quaternion.of(vehicle.get("quat")))
    if name not in world.level.gate_numbers:
        return _NO_POSE
    is_noisy = add_noise or world.has(Quirk.WITHHELD_POSES)
    gates = world.level.noisy_gates if is_noisy else world.level.gates
    gate = gates[world.level.gate_numbers[name]]
    return Pose(Vector.of(gate.position), Quaternion.of(gate.orientation_wxyz))


@rpc("simGetObjectScale", "simGetObjectScaleInternal")
async def object_scale(world: World, name: str) -> Vector:
    """Return an object's size as a multiple of the nominal one, or zero for an unknown name."""
    await next_frame(world)
    if world.has(Quirk.GARBAGE_SCALES):
        return Vector.of(world.rng.choice([0, math.nan, -1e30, 6e8], 3))
    if name not in world.level.gate_numbers:
        return Vector(1.0, 1.0, 1.0) if name in VEHICLES else Vector()
    gate = world.level.gates[world.level.gate_numbers[name]]
    return Vector(gate.width / OPENING_M, gate.depth / DEPTH_M, gate.height / OPENING_M)


def _checked_orientation(pose: Pose) -> Orientation:
    length = math.hypot(*pose.orientation.wxyz)
    if not (length > 0 and math.isfinite(length + sum(pose.position.xyz))):
        raise ValueError("the pose is not finite, or its quaternion is zero")
    return Quaternion.of(part / length for part in pose.orientation.wxyz).wxyz


def place(vehicle: Vehicle, position: ArrayLike, pose: Pose) -> None:
    """Teleport a vehicle to a global position, in the pose's orientation, and let it fall."""
    vehicle.teleport(position, _checked_orientation(pose))
    vehicle.set("landed", 0)


def _change_gate(world: World, name: str, **changes: Any) -> bool:
    if (number := world.level.gate_numbers.get(name)) is not None:
        world.change_gate(number, replace(world.level.gates[number], **changes))
    return number is not None


@rpc("simSetObjectPose")
async def set_object_pose(world: World, name: str, pose: Pose, teleport: bool) -> bool:
    """Move a gate or a vehicle in the global frame, and return whether there is one so named."""
    await next_frame(world)
    if vehicle := world.vehicles.get(name):
        place(vehicle, pose.position.xyz, pose)
        return True
    return _change_gate(
        world, name, position=pose.position.xyz, orientation_wxyz=_checked_orientation(pose)
    )


@rpc("simSetObjectScale")
async def set_object_scale(world: World, name: str, scale: Vector) -> bool:
    """Resize a gate, and return whether the name and the scale were usable."""
    await next_frame(world)
    x, y, z = scale.xyz
    is_usable = min(x, y, z) > 0 and math.isfinite(x + y + z)
    return is_usable and _change_gate(
        world, name, width=OPENING_M * x, depth=DEPTH_M * y, height=OPENING_M * z
    )
