"""An ablation: what does the penalty for near misses buy? The argument is the number of iterations.

Needs: pip install ".[train]"
It writes to runs/ablation. One of its runs on the command line is:
hjb-racer train quick --config examples/small.toml --set reward.graze=0 --out runs/no-graze
"""

import sys
from pathlib import Path

import hjb_racer

CONFIG = Path(__file__).with_name("small.toml")

iterations = int(sys.argv[1]) if len(sys.argv) > 1 else None
for graze in (0.0, -0.35):
    out = f"runs/ablation/graze={graze}"
    changes = {"reward.graze": graze}
    trained = hjb_racer.train("quick", out, config=CONFIG, set=changes, iterations=iterations)
    row = hjb_racer.evaluate(trained["checkpoint"], races=500, conditions="wide")
    print(f"graze {graze}: {row['clean']} of 500 clean, in {row['time_s_mean']} s")
    print(" ", hjb_racer.inspect(trained["checkpoint"])["command"])
