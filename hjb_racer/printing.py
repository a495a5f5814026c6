"""Each command's result as people read it, on standard output.

Names come from users' files, so nothing here reads text as markup.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table

from tracks.base.text import printable

_WHY_UNFINISHED = {
    "time-limit": "the time limit ran out",
    "stuck": "the drone was stuck",
    "ended-by-simulator": "the simulator ended the race",
    "unconfirmed": "the simulator did not count the last gate",
}


def _console() -> Console:
    # Wide enough never to cut a figure short, whatever the terminal.
    return Console(markup=False, highlight=False, emoji=False, width=1000)


def print_line(text: str = "") -> None:
    """Print one line, with control characters and those that the output lacks spelt out."""
    print(printable(text, _console().encoding))


def print_table(rows: Sequence[dict[str, str]], left: Iterable[str] = ()) -> None:
    """The keys are the headings. Columns are aligned right, but for those in `left`."""
    console = _console()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for key in rows[0]:
        justify: JustifyMethod = "left" if key in left else "right"
        table.add_column(printable(key, console.encoding), justify=justify)
    for row in rows:
        table.add_row(*(printable(cell, console.encoding) for cell in row.values()))
    console.print(table)


def _shares(figures: dict[str, Any]) -> dict[str, str]:
    return {
        key.removesuffix("_share"): f"{share:.1%}"
        for key, share in figures.items()
        if key.endswith("_share") and share is not None
    }


def flown_by(result: dict[str, Any]) -> str:
    """Give the policy's share of a race, and that of each aid that flew. ADRL's logs lack them."""
    shares = _shares(result).items()
    flew = [f"{who} {share}" for who, share in shares if who == "policy" or result[f"{who}_share"]]
    return ", ".join(flew) or "unknown"


def outcome(result: dict[str, Any]) -> str:
    """Say how a race ended. Only one that passed every gate is said to have finished."""
    if result.get("disqualified"):
        return "Disqualified"
    if not result["finished"]:
        why = _WHY_UNFINISHED.get(result.get("ending", ""))
        return f"Did not finish: {why}" if why else "Did not finish"
    time = f"{result['time_s']:.3f} s"
    if result["penalty_s"]:
        time += f", plus {result['penalty_s']:g} s of penalties"
    if missed := result["gates_missed"]:
        gates = "1 gate" if missed == 1 else f"{missed} gates"
        return f"Not a lap: missed {gates}, and reached the last after {time}"
    return f"Finished in {time}{', clean' if result['clean'] else ''}"


def print_race(result: dict[str, Any]) -> None:
    """Print what `race` returns, for one race or for several."""
    if "results" in result:
        print_statistics([result])
        print_line()
        rows = [_race_cells(race) | {"record": race["record"]} for race in result["results"]]
        print_table(rows, left=("flown by", "record"))
        return
    print_line(outcome(result))
    if (wall_time_s := result.get("wall_time_s")) is not None:
        simulated = f" for {result['time_s']:.3f} simulated" if result["finished"] else ""
        print_line(f"  wall time {wall_time_s:.3f} s{simulated}; ADRL's timer counts wall time")
    print_line(f"  gates     {result['gates_passed']} of {result['gates_total']}")
    print_line(f"  contacts  {result['collisions']}")
    if (clearance_m := result.get("min_clearance_m")) is not None:
        print_line(f"  clearance {clearance_m:.2f} m at the least")
    print_line(f"  flown by  {flown_by(result)}")
    print_line(f"  record    {result['record']}")


def _figure(number: float | None, spec: str) -> str:
    return "-" if number is None else format(number, spec)


def _time_cell(result: dict[str, Any]) -> str:
    if result.get("disqualified"):
        return "disqualified"
    if not result["finished"]:
        return f"unfinished ({result['ending']})" if result.get("ending") else "unfinished"
    return f"{result['time_s']:.3f}{' (not a lap)' if result['gates_missed'] else ''}"


def _race_cells(result: dict[str, Any]) -> dict[str, str]:
    return {
        "time (s)": _time_cell(result),
        "wall (s)": _figure(result.get("wall_time_s"), ".3f"),
        "penalties (s)": f"{result['penalty_s']:g}",
        "gates": str(result["gates_passed"]),
        "missed": str(result["gates_missed"]),
        "clearance (m)": _figure(result.get("min_clearance_m"), ".2f"),
        "flown by": flown_by(result),
    }


def print_statistics(rows: Sequence[dict[str, Any]]) -> None:
    """Print rows of `evaluate --json`. Times are those of the complete races."""
    print_table([_statistics_cells(row) for row in rows], left=("policy", "track"))


def _statistics_cells(row: dict[str, Any]) -> dict[str, str]:
    keys = ("policy", "track", "races", "finished", "complete", "clean", "disqualified")
    cells = {key: str(row[key]) for key in keys if key in row}
    mean_s = row["time_s_mean"]
    cells["time (s)"] = "-" if mean_s is None else f"{mean_s:.2f} ± {row['time_s_std']:.2f}"
    cells["missed gates"] = f"{row['gates_missed_mean']:.3g}"
    if "gap" in row:
        cells["optimum (s)"] = _figure(row["optimum_s"], ".2f")
        cells["gap"] = _figure(row["gap"], "+.1%")
    return cells | {aid: share for aid, share in _shares(row).items() if aid != "policy"}


def print_adaptation(result: dict[str, Any]) -> None:
    lap = "none is clean"
    if result["time_s"]:
        lap = f"{result['time_s']:.2f} s, flown by {flown_by(result)}"
    print_line(f"On {result['sampled_races']} sampled races of {result['track']}:")
    print_line(f"  lap   {lap}")
    print_line(
        f"  risk  {result['risk']:.2%}; under {result['risk_bound']:.2%} with 95 % confidence"
    )
    print_line(f"        {result['risk_before']:.1%} before adapting")
    print_line(
        f"Wrote {result['checkpoint']}" if result["met"] else f"The safest is {result['safest']}"
    )


def print_tracks(rows: Sequence[dict[str, Any]]) -> None:
    cells = [
        {"track": row["name"], "gates": str(row["gates"]), "length (m)": f"{row['length_m']:.0f}"}
        for row in rows
    ]
    print_table(cells, left=("track",))


def print_tables(result: dict[str, Any]) -> None:
    """What `reproduce` returns."""
    for name, table in result.items():
        if name != "page":
            print_table(table, left=[next(iter(table[0]))])
            print_line()
    print_line(f"Tables and figures: {result['page']}")


def print_checks(rows: Sequence[dict[str, Any]]) -> None:
    for row in rows:
        print_line(f"{'ok' if row['ok'] else 'FAIL':5} {row['check']:11} {row['finding']}")


def report_cells(row: dict[str, Any]) -> dict[str, str]:
    """Return a flight's cells in the report's table, under their headings."""
    return {
        "file": Path(row["record"]).name,
        "racer": row["policy"] or row["vehicle"],
        **_race_cells(row),
    }


def print_report(rows: Sequence[dict[str, Any]]) -> None:
    """Print what `report` returns."""
    print_table(list(map(report_cells, rows)), left=("file", "racer", "flown by"))
