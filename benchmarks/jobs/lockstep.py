"""The simulated seconds of a flight in lockstep, and the real seconds of the whole call.

The call starts the mock, reads the level, rehearses if the policy does, and writes the record.
"""

import json
import sys
import tempfile
import time

import numpy as np
import pandas as pd

import hjb_racer

policy, track, delay_ms = sys.argv[1:]


def timed(folder: str) -> tuple[float, float]:
    began = time.perf_counter()
    with hjb_racer.mock(track, lockstep=True, seed=1, delay_ms=float(delay_ms)) as sim:
        result = hjb_racer.race(policy, track, sim=sim, out=folder)
    took_s = time.perf_counter() - began
    return pd.read_csv(result["record"], comment="#")["t"].iloc[-1], took_s


with tempfile.TemporaryDirectory() as folder:
    timed(folder)  # This loads the kernels.
    print(json.dumps(np.median([timed(folder) for _ in range(3)], axis=0).tolist()))
