"""Split a CSV list of gates into rows, and find what its columns mean.

A fault in the file raises `ValueError`. What is passed over is added to `notes`, for the user.
"""

import csv
import io
import re
from collections import Counter
from typing import NamedTuple

POSITION = ("x", "y", "z")
QUATERNION = ("qw", "qx", "qy", "qz")
ANGLES = ("yawdeg", "yawrad", "yaw", "headingdeg")
SIZES = ("width", "height", "depth")
MEASURES = (*POSITION, *QUATERNION, *ANGLES, *SIZES)
NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")

_COMMENT = re.compile(r"(?!#(N/A|[A-Z/0]+[!?]|#{3,})$)(#|//|%)")
"""A spreadsheet's #REF!, #N/A or #### is a broken cell, and no comment."""


class Row(NamedTuple):
    """A row has its cells, and the number of the line on which it begins."""

    line: int
    cells: list[str]


class Column(NamedTuple):
    """A column has its heading as the file gives it, and that heading's spelling here."""

    heading: str
    meaning: str


class Table(NamedTuple):
    """A table holds the rows under the header, each with a cell for every column."""

    columns: list[Column]
    rows: list[Row]
    separator: str


def read_table(text: str, given_columns: str | None, notes: list[str]) -> Table:
    """Read CSV text. `given_columns` are comma-separated headings, which replace the file's."""
    separator = _separator(text)
    header, rows = _split_at_header(_rows(text, separator), notes)
    rows = _without_comments(rows, notes)
    if given_columns:
        header = given_columns.split(",")
    elif rows and not header:
        _check_headerless(rows)
    columns = _columns(header or list(POSITION))
    return Table(columns, [_fitted(row, columns) for row in rows], separator)


def _check_headerless(rows: list[Row]) -> None:
    """Without a header, only three columns are unambiguous."""
    if not any(sum(map(_is_number, row.cells)) >= 3 for row in rows):
        raise ValueError(
            "it is not CSV with a gate on each row; write x, y and z as plain numbers, "
            "separated by commas, semicolons or tabs"
        )
    if wide := next((row for row in rows if any(row.cells[3:])), None):
        raise ValueError(
            f"it has no header with x, y and z, and line {wide.line} has more than three cells; "
            "add a header, or give --columns"
        )


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _could_hold_a_gate(text: str) -> bool:
    return sum(map(_is_number, re.split(r"[\s,;|=#%()\[\]]+", text))) >= 3


def _separator(text: str) -> str:
    """Return the separator that most lines hold. With any other, a comma is a decimal mark."""
    lines = re.sub('"[^"\n]*"', "", text).split("\n")
    votes = Counter(
        next((mark for mark in "\t;|," if line.count(mark) >= 2), None) for line in lines
    )
    return max("\t;|,", key=lambda mark: (votes[mark], mark == ","))


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = []
    line = 1
    for cells in reader:
        if any(_could_hold_a_gate(cell.partition("\n")[2]) for cell in cells):
            raise ValueError(f"a quotation mark on line {line} takes in the next rows; remove it")
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(Row(line, stripped))
        line = reader.line_num + 1
    return rows


def _split_at_header(rows: list[Row], notes: list[str]) -> tuple[list[str], list[Row]]:
    """Return the header, if there is one, and the rows after it. What comes before is a title."""
    for index, row in enumerate(rows):
        if len({*POSITION} & {*map(_meaning, row.cells)}) >= 2:
            _check_title(rows[:index], notes)
            return row.cells, rows[index + 1 :]
    first = next((index for index, row in enumerate(rows) if not _is_lone_text(row)), 0)
    _check_title(rows[:first], notes)
    return [], rows[first:]


def _is_lone_text(row: Row) -> bool:
    return not any(row.cells[1:]) and any(map(str.isalpha, row.cells[0]))


def _check_title(title: list[Row], notes: list[str]) -> None:
    for line, cells in title:
        if sum(map(_is_number, cells)) >= 3 and not _COMMENT.match(cells[0]):
            raise ValueError(f"line {line} holds numbers above the header; move or remove it")
        if _could_hold_a_gate(" ".join(cells)):
            notes.append(f"line {line} is left out as a title, although it holds numbers")


def _without_comments(rows: list[Row], notes: list[str]) -> list[Row]:
    comments = {row.line for row in rows if _COMMENT.match(next(filter(None, row.cells)))}
    if comments:
        lines = ", ".join(map(str, sorted(comments)[:10])) + (", ..." if len(comments) > 10 else "")
        if len(comments) == len(rows):
            raise ValueError("every row starts as a comment does; remove the #, // or %")
        notes.append(f"comments are left out (line {lines})")
    return [row for row in rows if row.line not in comments]


def _meaning(heading: str) -> str:
    """Spell a heading in one way: `Position.x_val (m)` is x, and `Yaw [degrees]` is yawdeg."""
    name = heading.lower().strip().replace("°", "deg")
    # Any other sign stays, since "-z" or "Δx" is not the coordinate itself.
    name = re.sub(r"[(\[]m[)\]]|_m$|_val\b|(?<=\w)-(?=\w)|[\s_.:#%/'\"()\[\]]", "", name)
    name = re.sub(r"^(gate)?(position|pos|p)(?=[xyz]$)", "", name)
    name = re.sub(r"^(orientation|quaternion|quat|rotation|rot)(?=[wxyz]$)", "q", name)
    name = name.replace("degrees", "deg").replace("radians", "rad")
    return {"w": "qw", "north": "x", "east": "y", "down": "z"}.get(name, name)


def _columns(headings: list[str]) -> list[Column]:
    names = list(map(_meaning, headings))
    # AirSim names a position's parts and a quaternion's alike. The quaternion comes second.
    if "qw" in names and {*POSITION} <= {*names[: names.index("qw")]}:
        names = [f"q{n}" if n in POSITION and n in names[:i] else n for i, n in enumerate(names)]
    names[0] = names[0] or "index"  # pandas leaves its index without a heading.
    if twice := [name for name in MEASURES if names.count(name) > 1]:
        raise ValueError(f"two columns mean {twice[0]}; remove one")
    if not {*POSITION} <= {*names}:
        raise ValueError("it needs the columns x, y and z, in metres")
    parts = len({*QUATERNION} & {*names})
    if parts not in (0, 4) or parts // 4 + len({*ANGLES} & {*names}) > 1:
        raise ValueError("give all of qw, qx, qy and qz, or one angle, but not both")
    return [
        Column(heading.strip() or f"number {number}", name)
        for number, (heading, name) in enumerate(zip(headings, names, strict=True), 1)
    ]


def _fitted(row: Row, columns: list[Column]) -> Row:
    line, cells = row
    if any(cells[len(columns) :]):
        raise ValueError(
            f"line {line} has more cells than columns; name every column, and use semicolons "
            "with decimal commas"
        )
    if any(column.meaning in MEASURES for column in columns[len(cells) :]):
        raise ValueError(f"line {line} has fewer cells than columns; complete or remove it")
    return Row(line, (cells + [""] * len(columns))[: len(columns)])
