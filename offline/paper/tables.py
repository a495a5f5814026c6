"""Tables I to III, ours beside those of Nagami and Schwager (RSS 2021)."""

import csv
import io
from pathlib import Path

import numpy as np

from racer.results import Results
from tracks.base.arrays import Array
from tracks.base.writing import write_file

Table = list[dict[str, str]]

SLOW_RATE = "hjb-rl (α 1e-5)"
FAST_RATE = "hjb-rl (α 5e-5)"
_WINS = {  # These are against the paper's HJB-RL at α 5e-5.
    "sl": ("62.48 %", "10.11 %", "0.0438", "38.7 %"),
    "hjb": ("56.03 %", "29.73 %", "0.2808", "36.1 %"),
    "rl": ("80.91 %", "7.67 %", "0.0443", "38.7 %"),
}
_PASSED = {SLOW_RATE: 61.0, FAST_RATE: 61.2, "sl": 61.2, "hjb": 63.1, "rl": 12.4}
_RACES = {  # These are the finishes, gates, time and contacts of ten races in the real simulator.
    FAST_RATE: ("8/10", "11.38 ± 0.52", "30.36 ± 2.67", "1.10 ± 1.79"),
    SLOW_RATE: ("9/10", "11.89 ± 0.33", "34.89 ± 8.76", "2.56 ± 3.50"),
    "sl": ("10/10", "11.70 ± 0.48", "36.14 ± 13.32", "2.90 ± 6.10"),
    "spline": ("10/10", "12.0", "47.88 ± 7.39", "3.60 ± 1.43"),
    "hjb": ("8/10", "12.0", "68.10 ± 26.74", "9.38 ± 7.21"),
    "rl": ("0/10", "", "", ""),
}


def _theirs(name: str) -> str:
    """Return the paper's name for a policy. Our own `hjb-rl` stands beside its headline one."""
    return SLOW_RATE if name == "hjb-rl" else name


def _side_by_side(
    headings: tuple[str, ...], ours: tuple[str, ...], theirs: tuple[str, ...]
) -> dict[str, str]:
    cells: dict[str, str] = {}
    for heading, our_figure, their_figure in zip(headings, ours, theirs, strict=True):
        cells |= {heading: our_figure, f"{heading}, paper": their_figure}
    return cells


def _mean_and_std(values: Array) -> str:
    return f"{values.mean():.2f} ± {values.std():.2f}" if len(values) else ""


def wins(times: dict[str, Array]) -> Table:
    """Return Table I. Wins are of the starts from which at least one of the two passes."""
    rows = []
    ours = times["hjb-rl"]
    for name, paper in _WINS.items():
        other = times[name]
        either = np.isfinite(np.minimum(ours, other))
        ahead = np.isfinite(other) & (ours < other)
        figures = (
            f"{100 * (ours < other)[either].mean():.1f} %",
            f"{100 * (other < ours)[either].mean():.1f} %",
            f"{(other[ahead] - ours[ahead]).mean():.3f}" if ahead.any() else "",
            f"{100 * (~either).mean():.1f} %",
        )
        headings = ("hjb-rl wins", "other wins", "lead (s)", "neither passes")
        rows.append({"hjb-rl against": name, **_side_by_side(headings, figures, paper)})
    return rows


def passes(times: dict[str, Array]) -> Table:
    """Return Table II, the share of the starts from which each policy passes the gate."""
    return [
        {
            "policy": name,
            "passed": f"{100 * np.isfinite(ours).mean():.1f} %",
            "passed, paper": f"{_PASSED[_theirs(name)]} %",
        }
        for name, ours in times.items()
    ]


def whole_races(results: dict[str, Results], beside_paper: bool = True) -> Table:
    """Return Table III. Gates and contacts are means over the finished races, as the paper's are.

    The time is a mean over the races that passed every gate, since a shortcut is no lap.
    """
    rows = []
    for name, ours in results.items():
        done = ours.finished
        scores = ours.scores[done]
        samples = (scores["passed"], ours.time_s[ours.complete], scores["collisions"])
        headings = ("finished", "gates", "time (s)", "contacts")
        figures = (
            f"{done.sum()}/{len(done)}",
            *map(_mean_and_std, samples),
        )
        cells = (
            _side_by_side(headings, figures, _RACES[_theirs(name)])
            if beside_paper
            else dict(zip(headings, figures, strict=True))
        )
        own = f"{100 * ours.shares()['policy_share']:.1f} %"
        rows.append(
            {
                "policy": name,
                **cells,
                "every gate": str(ours.complete.sum()),
                "clean": str(ours.clean.sum()),
                "flown by the policy": own,
            }
        )
    return rows


def as_markdown(table: Table) -> str:
    """Return the table as Markdown text."""
    lines = [table[0].keys(), ["---"] * len(table[0]), *(row.values() for row in table)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_csv(table: Table, path: Path) -> None:
    """Write the table, in place of the one that an unfinished run may have left."""
    text = io.StringIO()
    writer = csv.DictWriter(text, table[0])
    writer.writeheader()
    writer.writerows(table)
    # Excel needs the byte-order mark to read the file as UTF-8.
    write_file(path, text.getvalue().encode("utf-8-sig"), replace=True)
