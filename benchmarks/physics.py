"""The physics and the Gymnasium environment beside crazyflow, each on one core."""

from statistics import median

from benchmarks.processes import OURS, PEERS, job, print_heading, print_row

PEER_STEP_S = 0.002


def main() -> None:
    theirs = {n: job(PEERS, "peer_physics", n).json for n in (1, 1024, 4096, 65_536)}
    print_heading("Drones", "Our ticks (M/s)", "crazyflow's steps (M/s)", "Ratio")
    for drones, peer in theirs.items():
        ours = job(OURS, "physics", drones).json
        print_row(f"{drones:,}", f"{ours / 1e6:.1f}", f"{peer / 1e6:.3g}", f"{ours / peer:.1f}")

    print_heading("Drones", "Our whole step (s/s)", "crazyflow's physics (s/s)", "Ratio")
    for drones in (1, 1024, 4096):
        # The two take turns, since a shared machine's speed drifts from minute to minute.
        pairs = [
            (job(OURS, "environment", drones).json, job(PEERS, "peer_physics", drones).json)
            for _ in range(3)
        ]
        ours, peer_steps = map(median, zip(*pairs, strict=True))
        peer = peer_steps * PEER_STEP_S
        print_row(f"{drones:,}", f"{ours:,.0f}", f"{peer:,.0f}", f"{ours / peer:.1f}")
