"""How many times quicker than real time a race in lockstep is, on one core."""

from benchmarks.processes import OURS, job, print_heading, print_row

RACES = [
    ("lookahead", "Soccer_Field_Easy", 0),
    ("racing-line", "Final_Tier_1", 0),
    ("hjb", "Qualifier_Tier_1", 0),
    ("spline-all", "Soccer_Field_Easy", 0),
    ("lookahead", "Soccer_Field_Medium", 60),
]


def main() -> None:
    print_heading("Policy", "Track", "Round trip (ms)", "Flown (s)", "Took (s)", "× real time")
    for policy, track, delay_ms in RACES:
        flown_s, took_s = job(OURS, "lockstep", policy, track, delay_ms).json
        cells = (f"{flown_s:.1f}", f"{took_s:.2f}", f"{flown_s / took_s:.0f}")
        print_row(f"`{policy}`", track, delay_ms, *cells)
