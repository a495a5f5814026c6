"""How long the racing line takes to plan and rehearse, and how it comes back from a shove."""

import numpy as np

from benchmarks.processes import OURS, hjb_racer, job, print_heading, print_row
from offline.rehearsal.preparation import prepare
from offline.sim.link import LocalLink
from policies.catalog import RACING_LINE, enter
from policies.control.supervisor import Aids
from policies.entrant import Setup
from racer.loop import fly
from tracks.courses import pack
from tracks.files import load_track

TRACKS = ("Soccer_Field_Medium", "Qualifier_Tier_3", "Final_Tier_1", 25, 100, 1000)
SHOVED_RACES = 200


def shoved(name: str, speed: float) -> list[str]:
    """Race on Soccer Field with one shove of this speed, at a random time and in any direction."""
    track = load_track()
    [entrant] = prepare(enter(name), [track], Setup())
    rng = np.random.default_rng(0)
    link = LocalLink(pack([track] * SHOVED_RACES), rng)
    steps = rng.integers(40, 350, SHOVED_RACES)
    shoves = rng.normal(size=(SHOVED_RACES, 3))
    shoves *= speed / np.linalg.norm(shoves, axis=1, keepdims=True)

    def shove(step):
        drones = np.flatnonzero(steps == link.steps[0])
        link.sim.set("vel", link.sim.get("vel", drones) + shoves[drones], drones)

    figures = fly(link, entrant.controller, aids=Aids.TRANSIT, watch=shove).statistics()
    return [figures["complete"], figures["clean"], f"{figures['time_s_mean']:.1f}"]


def main() -> None:
    print_heading("Track", "Gates", "Plan (s)", "With rehearsal (s)", "`best` (s)")
    for track in TRACKS:
        gates, *seconds = job(OURS, "rehearsal", track).json
        name = track if isinstance(track, str) else "Random"
        print_row(name, gates, *(f"{one:.2f}" for one in seconds))

    print_heading("`evaluate --policy racing-line --random-tracks 96`", "Time (s)")
    for cores in (1, 2):
        command = ("evaluate", "--policy", RACING_LINE, "--random-tracks", 96)
        wall_s = hjb_racer(*command, cores=cores, OMP_NUM_THREADS="1").wall_s
        print_row(f"Cores: {cores}", f"{wall_s:.1f}")

    print_heading("Policy", "Shove (m/s)", f"Complete, of {SHOVED_RACES}", "Clean", "Time (s)")
    for name in (RACING_LINE, "lookahead"):
        for speed in (3, 8):
            print_row(f"`{name}`", speed, *shoved(name, speed))
