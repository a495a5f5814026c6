"""Find out why a network crashes a drone that is heavier than its own, and look at a crash.

Needs: pip install ".[pictures]"
It writes to runs/why.
"""

import hjb_racer

heavy = hjb_racer.Drone(mass=1.4)
row = hjb_racer.evaluate("lookahead", races=100, drone=heavy, time_limit=20, out="runs/why")
for failure in row["failures"][:3]:
    print("{count} races: {cause} at gate {gate}".format(**failure))

[flight] = hjb_racer.report(row["records"][0], out="runs/why", video=True)
print(f"Each race is in {row['csv']}, and the first failure is on {flight['page']}")
