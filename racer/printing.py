"""Each command's result as people read it, on standard output.

Names come from users' files, so nothing here reads text as markup.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table


def print_table(rows: Sequence[dict[str, str]], left: Iterable[str] = ()) -> None:
    """The keys are the headings. Columns are aligned right, but for those in `left`."""
    columns = (Column(key, justify="left" if key in left else "right") for key in rows[0])
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row.values())
    # Wide enough never to cut a figure short, whatever the terminal.
    Console(markup=False, highlight=False, emoji=False, width=1000).print(table)


def _shares(figures: dict[str, Any]) -> dict[str, str]:
    shares = {key.removesuffix("_share"): v for key, v in figures.items() if key.endswith("_share")}
    return {who: f"{share:.1%}" for who, share in shares.items()}


def print_race(result: dict[str, Any]) -> None:
    if "results" in result:
        print_statistics([result])
        print(f"Records: {result['results'][0]['record']} and on")
        return
    if not result["finished"]:
        print("Did not finish")
    elif result["penalty_s"]:
        print(f"Finished in {result['time_s']:.3f} s, plus {result['penalty_s']:g} s of penalties")
    else:
        print(f"Finished in {result['time_s']:.3f} s{', clean' if result['clean'] else ''}")
    print(f"  gates     {result['gates_passed']} of {result['gates_total']}")
    print(f"  contacts  {result['collisions']}")
    print(f"  flown by  {', '.join(f'{who} {share}' for who, share in _shares(result).items())}")
    print(f"  record    {result['record']}")


def print_statistics(rows: Sequence[dict[str, Any]]) -> None:
    """Rows as `evaluate --json` prints them."""
    print_table([_statistics_cells(row) for row in rows], left=("policy", "track"))


def _statistics_cells(row: dict[str, Any]) -> dict[str, str]:
    cells = {key: str(row[key]) for key in ("policy", "track", "races", "finished", "clean")}
    cells["time (s)"] = (
        f"{row['time_s_mean']:.2f} ± {row['time_s_std']:.2f}" if row["finished"] else "-"
    )
    cells["missed gates"] = f"{row['gates_missed_mean']:.3g}"
    if "gap" in row:
        cells["optimum (s)"] = f"{row['optimum_s']:.2f}"
        cells["gap"] = "-" if row["gap"] is None else f"{row['gap']:+.1%}"
    return cells | {aid: share for aid, share in _shares(row).items() if aid != "policy"}


def print_adaptation(result: dict[str, Any]) -> None:
    lap = f"{result['time_s']:.2f} s" if result["time_s"] else "none is clean"
    print(f"On {result['sampled_races']} sampled races of {result['track']}:")
    print(f"  lap   {lap}")
    print(f"  risk  {result['risk']:.2%}; under {result['risk_bound']:.2%} with 95 % confidence")
    print(f"        {result['risk_before']:.1%} before adapting")
    print(f"Wrote {result['checkpoint']}" if result["met"] else f"The safest is {result['safest']}")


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
            print()
    print(f"Tables and figures: {result['page']}")


def print_checks(rows: Sequence[dict[str, Any]]) -> None:
    for row in rows:
        print(f"{'ok' if row['ok'] else 'FAIL':5} {row['check']:11} {row['finding']}")


def report_cells(row: dict[str, Any]) -> dict[str, str]:
    return {
        "file": Path(row["record"]).name,
        "flown by": row["policy"] or row["vehicle"],
        "time (s)": f"{row['time_s']:.3f}" if row["finished"] else "unfinished",
        "penalties (s)": f"{row['penalty_s']:g}",
        "gates": str(row["gates_passed"]),
        "missed": str(row["gates_missed"]),
    }


def print_report(rows: Sequence[dict[str, Any]]) -> None:
    print_table(list(map(report_cells, rows)), left=("file", "flown by"))
