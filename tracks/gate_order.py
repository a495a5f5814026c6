"""What the text in a list of gates says: which row is the start, and the order of the others.

A fault in the file raises `ValueError`. What is passed over is added to `notes`, for the user.
"""

import re
from itertools import pairwise

from tracks.gate_table import MEASURES, NUMBER, Column, Row, Table

_LABEL = re.compile(r".*name|label|(gate)?(id|index|idx|n|no|nr|number|order)?")
_REMARK = re.compile(r"(note|remark|comment|description)s?")
_GEOMETRY = re.compile(r"rot|yaw|head|angle|dir|orient|quat|pitch|roll|tilt|scale|size|pos")
_QUANTITY = re.compile(rf"{NUMBER.pattern}\s*[^\d\s]{{0,8}}")
"""This is a number, perhaps with a unit."""
_GATE_NAME = re.compile(r"gate[ _-]?(\d+)(_\d+)?", re.IGNORECASE)
_START_NAME = re.compile(
    r"(player)?start[ _-]?(block|pad|point|position)?([ _-]?\d+)?|pad", re.IGNORECASE
)
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|average|mean|min|max", re.IGNORECASE)
_NO_GATE_HINT = re.compile(
    r"start|launch|take.?off|spawn|origin|home|drone|land|obstacle|pad\b", re.IGNORECASE
)


def arrange(table: Table, notes: list[str]) -> tuple[Row | None, list[Row]]:
    """Return the start's row, if there is one, and the gates' rows in the order of flight."""
    extras = {
        index: column
        for index, column in enumerate(table.columns)
        if column.meaning not in MEASURES and not _REMARK.fullmatch(column.meaning)
    }
    starts = [row for row in table.rows if any(_START_NAME.fullmatch(row.cells[i]) for i in extras)]
    if len(starts) > 1:
        raise ValueError(f"lines {starts[0].line} and {starts[1].line} are both a start; keep one")
    rows = [row for row in table.rows if row not in starts]
    orders = []
    for index, column in extras.items():
        cells = {row.line: row.cells[index] for row in rows}
        if not (column.meaning and _LABEL.fullmatch(column.meaning)):
            _skip_column(column, cells, notes)
        elif any(map(_GATE_NAME.fullmatch, cells.values())):
            orders.append(_lines_by_gate_name(cells))
        else:
            _check_labels(cells, notes)
    if any(order != orders[0] for order in orders):
        raise ValueError("two columns of names give different orders; remove one")
    if orders and orders[0] != sorted(orders[0]):
        notes.append("the gates are sorted by the numbers in their names, not by their rows")
        by_line = {row.line: row for row in rows}
        rows = [by_line[line] for line in orders[0]]
    return next(iter(starts), None), rows


def _skip_column(column: Column, cells: dict[int, str], notes: list[str]) -> None:
    if not any(cells.values()):
        return
    if _GEOMETRY.search(column.meaning) or any(map(_QUANTITY.fullmatch, cells.values())):
        raise ValueError(
            f"the column {column.heading!r} is unknown; remove it, or rename it as in "
            "docs/files.md and give plain numbers"
        )
    notes.append(f"the column {column.heading!r} is left out")


def _lines_by_gate_name(names: dict[int, str]) -> list[int]:
    """The simulator lists gates in no order, and their names hold the right one."""
    lines: dict[int, int] = {}
    for line, name in names.items():
        match = _GATE_NAME.fullmatch(name)
        if not match:
            raise ValueError(
                f"line {line} is named {name!r}, unlike the numbered gates; number it, name it "
                "start, or remove it"
            )
        if (twin := lines.setdefault(int(match[1]), line)) != line:
            raise ValueError(
                f"lines {twin} and {line} are both gate {match[1]}; number the gates as they "
                "are flown, each once"
            )
    return [lines[number] for number in sorted(lines)]


def _check_labels(labels: dict[int, str], notes: list[str]) -> None:
    """Other labels set no order, so the numbers in them must agree with that of the rows."""
    series: dict[str, list[tuple[float, int]]] = {}
    is_numbered = 2 * sum(map(str.isdecimal, labels.values())) > len(labels)
    for line, label in labels.items():
        if _SUMMARY.fullmatch(label.rstrip(":")):
            raise ValueError(f"line {line}, {label!r}, is no gate; remove it")
        if _NO_GATE_HINT.search(label) or (is_numbered and not label.isdecimal()):
            notes.append(f"line {line}, named {label!r}, is read as a gate")
        if match := re.match(r"(\D*)(\d+(\.\d+)?)", label):
            series.setdefault(match[1].lower(), []).append((float(match[2]), line))
    for numbered in series.values():
        for (before, earlier), (after, line) in pairwise(numbered):
            if after < before or labels[line] == labels[earlier]:
                raise ValueError(
                    f"its gates' numbers are not in order at line {line}; sort the rows as they "
                    "are flown, and number each once"
                )
