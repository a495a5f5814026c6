"""Five races on each random track with scenery, by a racing line that is told of no obstacle.

To choose the tracks, run: python -m benchmarks.hidden_scenery COUNT SEED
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
    lines = [one.line for one in rehearse_on_all_cores(beliefs, Setup(), chooses=False)[0]]
    print_heading("Race", "Every gate", "Clean", "Contacts", "Median (s)", "Recovery")
    for race in range(1, RACES + 1):
        # As in `race`, the guesses are tried in turn, and the last line stays if none fits.
        changed = {index: one.guesses() for index, one in enumerate(discoveries) if one.has_news}
        for attempt in range(2):
            tracks = {index: guesses[attempt] for index, guesses in changed.items()}
            if not tracks:
                break
            rehearsed, _ = rehearse_on_all_cores(list(tracks.values()), Setup(), chooses=False)
            for (index, track), one in zip(tracks.items(), rehearsed, strict=True):
                if one.line.unfit_leg is None:
                    beliefs[index] = track
                    lines[index] = one.line
                    del changed[index]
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
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*map(int, sys.argv[1:]))
