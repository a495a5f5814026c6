"""ADRL's calls that list, read and change the objects in the level."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta
from numpy.typing import ArrayLike

from offline.mock.dispatch import rpc
from offline.mock.level import GROUND, SKY, START_BLOCK
from offline.mock.notes import Topic
from offline.mock.patterns import matching
from offline.mock.quirks import Quirk
from offline.mock.scene_calls import next_frame
from offline.mock.vehicle import Vehicle, check_in_range
from offline.mock.world import World
from racer.adrl.structs import Pose, Quaternion, Vector
from tracks.base.values import describe
from tracks.track import DEPTH_M, OPENING_M

_NO_POSE = Pose(Vector.of([math.nan] * 3), Quaternion.of([math.nan] * 4))


def _note_missing(world: World, name: str, what: str, others: Iterable[str] = ()) -> None:
    """Say that a name matches nothing of this kind. `others` are those that are not gates."""
    gates = sorted(world.level.gate_numbers, key=world.level.gate_numbers.__getitem__)
    names = ", ".join([f"{gates[0]} to {gates[-1]}", *others])
    world.notes.say(Topic.NAME, f"No {what} matches {describe(name)}. The level has {names}.")


def _note_no_object(world: World, name: str) -> None:
    _note_missing(world, name, "object", (START_BLOCK, *world.vehicles))


@rpc("simListSceneObjects")
async def list_objects(world: World, pattern: str) -> list[str]:
    """Return the names of the objects that match a regular expression as a whole."""
    await next_frame(world)
    gates = list(world.level.gate_numbers)
    strays = ("GateSpawner", "Gate_Banner_2") if world.has(Quirk.STRAY_ACTORS) else ()
    names = matching(pattern, (*gates, *strays, START_BLOCK, *world.vehicles))
    if not names:
        _note_no_object(world, pattern)
    if world.has(Quirk.SLOW_LEVEL):  # There are no gates at first, then a few, and then all.
        loading_s = world.clock.wall_s() - world.loaded_at
        unloaded = set(gates[int(len(gates) * min(max(loading_s - 0.6, 0) / 0.2, 1)) :])
        return [name for name in names if name not in unloaded]
    return names


@rpc("simGetObjectPose")
async def object_pose(world: World, name: str, add_noise: bool) -> Pose:
    """Return an object's pose in the global frame, or NaN for an unknown name."""
    await next_frame(world)
    if world.has(Quirk.NAN_POSES) and world.rng.random() < 0.3:
        return _NO_POSE
    if vehicle := world.vehicles.get(name):
        return Pose(Vector.of(vehicle.get("pos")), Quaternion.of(vehicle.get("quat")))
    if name == START_BLOCK:
        return world.level.start_block()
    if name not in world.level.gate_numbers:
        _note_no_object(world, name)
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
    if name == START_BLOCK or name in world.vehicles:
        return Vector(1.0, 1.0, 1.0)
    if name not in world.level.gate_numbers:
        _note_no_object(world, name)
        return Vector()
    gate = world.level.gates[world.level.gate_numbers[name]]
    return Vector(gate.width / OPENING_M, gate.depth / DEPTH_M, gate.height / OPENING_M)


def place(vehicle: Vehicle, position: ArrayLike, orientation: Quaternion) -> None:
    """Teleport a vehicle to a global position, and let it fall."""
    check_in_range(position)
    vehicle.teleport(position, orientation.unit_wxyz())
    vehicle.set("landed", 0)


def _change_gate(world: World, name: str, **changes: Any) -> bool:
    number = world.level.gate_numbers.get(name)
    if number is None:
        _note_missing(world, name, "gate")
        return False
    world.change_gate(number, replace(world.level.gates[number], **changes))
    return True


@rpc("simSetObjectPose")
async def set_object_pose(world: World, name: str, pose: Pose, teleport: bool) -> bool:
    """Move a gate or a vehicle in the global frame, and return whether there is one so named."""
    await next_frame(world)
    if vehicle := world.vehicles.get(name):
        place(vehicle, pose.position.xyz, pose.orientation)
        return True
    check_in_range(pose.position.xyz)
    return _change_gate(
        world, name, position=pose.position.xyz, orientation_wxyz=pose.orientation.unit_wxyz()
    )


@rpc("simSetObjectScale")
async def set_object_scale(world: World, name: str, scale: Vector) -> bool:
    """Resize a gate, and return whether the name and the scale were usable."""
    await next_frame(world)
    x, y, z = scale.xyz
    if not (min(x, y, z) > 0 and math.isfinite(x + y + z)):
        world.notes.say(Topic.REFUSAL, "simSetObjectScale needs three positive numbers.")
        return False
    return _change_gate(world, name, width=OPENING_M * x, depth=DEPTH_M * y, height=OPENING_M * z)


def _meshes(world: World, pattern: str, is_regex: bool) -> list[str]:
    """Return the names that have a segmentation ID and match. As in AirSim, case is ignored."""
    pattern = pattern if is_regex else re.escape(pattern)
    names = matching(pattern, world.level.segmentation_ids, re.IGNORECASE)
    if not names:
        _note_missing(world, pattern, "mesh", (GROUND, SKY))
    return names


@rpc("simSetSegmentationObjectID")
async def set_segmentation_id(
    world: World, pattern: str, object_id: Annotated[int, Meta(ge=-1, le=255)], is_regex: bool
) -> bool:
    """Give every mesh that matches this ID, and return whether any did. −1 shows as 0."""
    await next_frame(world)
    names = _meshes(world, pattern, is_regex)
    world.level.segmentation_ids.update(dict.fromkeys(names, max(object_id, 0)))
    return bool(names)


@rpc("simGetSegmentationObjectID")
async def segmentation_id(world: World, name: str) -> int:
    """Return a mesh's ID, or −1 for an unknown name."""
    await next_frame(world)
    names = _meshes(world, name, is_regex=False)
    return world.level.segmentation_ids[names[0]] if names else -1
