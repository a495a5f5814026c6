"""ADRL's calls about the server, the level and the race."""

import asyncio

from offline.mock.dispatch import rpc
from offline.mock.notes import Topic
from offline.mock.quirks import Quirk
from offline.mock.world import World
from tracks.base.values import describe
from tracks.files import BUILTIN, load_track

_FRAME_S = 0.016
_LEVEL_LOAD_S = 2.0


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
    else:
        levels = ", ".join(dict.fromkeys([*BUILTIN, world.served.name]))
        world.notes.say(
            Topic.LEVEL,
            f"The mock has no level {describe(name)}, and stays on {world.level.track.name}. "
            f"It has {levels}.",
        )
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


def _racer(world: World, name: str) -> int | None:
    """Return a vehicle's place in the race's lists. Here, an empty name is not the first one."""
    if name in world.vehicles:
        return world.vehicles[name].index
    world.notes.say(
        Topic.NAME,
        f"No racer is named {describe(name)}, so it has no gates and is never disqualified. "
        f"The racers are {', '.join(world.vehicles)}.",
    )
    return None


@rpc("simGetLastGatePassed")
async def last_gate_passed(world: World, name: str) -> int:
    """Return the index of the vehicle's last pass, or −1 without a race or such a vehicle."""
    racer = _racer(world, name)
    return world.race.last_gates[racer] if world.race and racer is not None else -1


@rpc("simGetDisqualified")
async def is_disqualified(world: World, name: str) -> bool:
    """Return whether the vehicle is out of the latest race."""
    racer = _racer(world, name)
    return bool(world.race and racer is not None and world.race.disqualified[racer])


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
