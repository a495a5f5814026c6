"""Five races on each random track with scenery, by a racing line that is told of no obstacle.

Run: python -m benchmarks.hidden_scenery [TRACKS [SEED]]
"""

import sys
import warnings
from dataclasses import replace

import numpy as np

from benchmarks.processes import print_heading, print_row
from offline.rehearsal.preparation import rehearse_on_all_cores
from offline.sim.link import LocalLink
from policies.discoveries import Discoveries
from policies.drone import ADRL_DRONE
from policies.entrant import Setup
from policies.racing_line.controller import RacingLine
from racer.loop import fly
from tracks.courses import pack
from tracks.scatter import random_scenery

RACES = 5


def main(count: int = 200, seed: int = 0) -> None:
    truths = random_scenery(count, seed)
    beliefs = [replace(track, obstacles=()) for track in truths]
    discoveries = [Discoveries(track, ADRL_DRONE.radius) for track in beliefs]
    lines = [None] * count
    changed = dict(enumerate(beliefs))
    print_heading("Race", "Every gate", "Clean", "Contacts", "Median (s)", "Recovery", "No line")
    for race in range(1, RACES + 1):
        rehearsed, _ = rehearse_on_all_cores(list(changed.values()), Setup(), chooses=False)
        unfit = 0
        for (index, track), one in zip(changed.items(), rehearsed, strict=True):
            unfit += one.line.unfit_leg is not None
            if one.line.unfit_leg is None or race == 1:  # As in `race`, the last line then stays.
                beliefs[index] = track
                lines[index] = one.line
        link = LocalLink(pack(truths), np.random.default_rng([seed, race]))
        results = fly(
            link, RacingLine(lines=lines), believed=pack(beliefs), discoveries=discoveries
        )
        figures = results.statistics()
        print_row(
            race,
            figures["complete"],
            figures["clean"],
            f"{figures['collisions_mean']:.2f}",
            f"{np.median(results.time_s[results.complete]):.1f}",
            f"{figures['recovery_share']:.1%}",
            unfit,
        )
        changed = {index: one.track() for index, one in enumerate(discoveries) if one.has_news}
        if not changed:
            break


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*map(int, sys.argv[1:]))
