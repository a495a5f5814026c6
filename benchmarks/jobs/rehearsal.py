"""Seconds to plan a line, to plan and rehearse it, and to choose `best`.

The argument is a built-in track, or a number of gates for the median over random tracks.
"""

import json
import sys
import time

import numpy as np

from offline.rehearsal.preparation import prepare
from policies.catalog import BEST, RACING_LINE, enter
from policies.entrant import Setup
from policies.racing_line.line import Line
from policies.racing_line.margins import TIGHT
from tracks.courses import pack
from tracks.files import load_track
from tracks.generator import random_tracks
from tracks.track import Track


def seconds(track: Track) -> list[float]:
    gates, [course], scenery = pack([track])
    moments = [time.perf_counter()]
    Line.plan(gates, scenery, course, Setup().drone, TIGHT)
    moments.append(time.perf_counter())
    for name in (RACING_LINE, BEST):
        prepare(enter(name), [track], Setup())
        moments.append(time.perf_counter())
    return np.diff(moments).tolist()


seconds(load_track())  # This loads the kernels.
if sys.argv[1].isdigit():
    count = int(sys.argv[1])
    tracks = random_tracks(min(max(500 // count, 1), 9), seed=11, gates=count)
else:
    tracks = [load_track(sys.argv[1])]
print(json.dumps([len(tracks[0].passes), *np.median(list(map(seconds, tracks)), axis=0)]))
