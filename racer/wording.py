"""Results in words and in table cells, alike on the terminal and in reports."""

from collections.abc import Sequence
from pathlib import Path

from racer.summaries import (
    FailureCount,
    FlightResult,
    Outcome,
    PolicyStatistics,
    RaceSummary,
    Statistics,
)

_WHY_UNFINISHED = {
    "time-limit": "the time limit ran out",
    "stuck": "the drone was stuck",
    "ended-by-simulator": "the simulator ended the race",
    "unconfirmed": "the simulator did not count the last gate",
}
_FAILURES = {
    "frame": "hit the frame of gate",
    "floor": "hit the floor before gate",
    "ceiling": "hit the ceiling before gate",
    "obstacle": "hit an obstacle before gate",
    "missed-gate": "missed gate",
    "stuck": "got stuck before gate",
    "time-limit": "ran out of time before gate",
}
_FAILURES_SHOWN = 3


def outcome(result: Outcome) -> str:
    """Say how a race ended. Only one that passed every gate is said to have finished."""
    if result["disqualified"]:
        return "Disqualified"
    if not result["finished"]:
        why = _WHY_UNFINISHED.get(result["ending"] or "")
        return f"Did not finish: {why}" if why else "Did not finish"
    time = f"{result['time_s']:.3f} s"
    if result["penalty_s"]:
        time += f", plus {result['penalty_s']:g} s of penalties"
    if missed := result["gates_missed"]:
        gates = "1 gate" if missed == 1 else f"{missed} gates"
        return f"Not a lap: missed {gates}, and reached the last after {time}"
    return f"Finished in {time}{', clean' if result['clean'] else ''}"


def commonest_failures(failures: Sequence[FailureCount]) -> str:
    """Say what the first few of these counts are, and how many races the others make up."""
    phrases = [
        f"{one['count']} {_FAILURES[one['cause']]} {one['gate']}"
        for one in failures[:_FAILURES_SHOWN]
    ]
    if others := sum(one["count"] for one in failures[_FAILURES_SHOWN:]):
        phrases.append(f"{others} failed otherwise")
    return ", ".join(phrases)


def flown_by(result: RaceSummary | FlightResult) -> str:
    """Give the policy's share of a race, and that of each aid that flew. ADRL's logs lack them."""
    if result["policy_share"] is None:
        return "unknown"
    aids = [f"{aid} {share:.1%}" for aid, share in aid_shares(result).items() if share]
    return ", ".join([f"policy {result['policy_share']:.1%}", *aids])


def aid_shares(result: RaceSummary | FlightResult | Statistics) -> dict[str, float | None]:
    """Return the share that each aid flew, under the aid's name."""
    return {"transit": result["transit_share"], "recovery": result["recovery_share"]}


def figure(number: float | None, spec: str) -> str:
    """Format a number, or give a dash for None."""
    return "-" if number is None else format(number, spec)


def race_cells(result: RaceSummary | FlightResult) -> dict[str, str]:
    """Return one race's cells in a table, under their headings."""
    return {
        "time (s)": _time_cell(result),
        "wall (s)": figure(result["wall_time_s"], ".3f"),
        "penalties (s)": f"{result['penalty_s']:g}",
        "gates": str(result["gates_passed"]),
        "missed": str(result["gates_missed"]),
        "clearance (m)": figure(result["min_clearance_m"], ".2f"),
        "flown by": flown_by(result),
    }


def _time_cell(result: Outcome) -> str:
    if result["disqualified"]:
        return "disqualified"
    if not result["finished"]:
        return f"unfinished ({result['ending']})" if result["ending"] else "unfinished"
    return f"{result['time_s']:.3f}{' (not a lap)' if result['gates_missed'] else ''}"


def report_cells(result: FlightResult) -> dict[str, str]:
    """Return a flight's cells in the report's table, under their headings."""
    return {
        "file": Path(result["record"]).name,
        "racer": result["policy"] or result["vehicle"],
        **race_cells(result),
    }


def count_cells(row: PolicyStatistics) -> dict[str, str]:
    """Return the cells that say who raced where, and how many of the races went well."""
    keys = ("policy", "track", "races", "finished", "complete", "clean")
    return {key: str(row.get(key)) for key in keys}


def lap_cells(row: Statistics) -> dict[str, str]:
    """Return the cells for the mean time of the complete races, and for the missed gates."""
    mean_s = row["time_s_mean"]
    return {
        "time (s)": "-" if mean_s is None else f"{mean_s:.2f} ± {row['time_s_std']:.2f}",
        "missed gates": f"{row['gates_missed_mean']:.3g}",
    }


def aid_cells(row: Statistics) -> dict[str, str]:
    """Return a cell for the share that each aid flew."""
    return {aid: figure(share, ".1%") for aid, share in aid_shares(row).items()}
