"""Make a track from a CSV list of gates, as people and spreadsheets save it.

Nothing is guessed, and nothing is dropped or reordered without a word.
"""

import csv
import math
import re
import warnings
from pathlib import Path
from typing import Any

from tracks.base.errors import BadValueError, InputError
from tracks.base.jsonfile import check_size
from tracks.courses import pack_gates
from tracks.gate_order import arrange
from tracks.gate_table import (
    ANGLES,
    MEASURES,
    NUMBER,
    POSITION,
    QUATERNION,
    SIZES,
    Row,
    Table,
    read_table,
)
from tracks.overlaps import check_frames_apart
from tracks.space import Point
from tracks.track import Gate, Start, Track, upright

_OTHER_FORMATS = (".yaml", ".yml", ".json", ".toml", ".xml", ".xls", ".xlsx", ".ods")
_RUN_UP_M = 4.0
_MAX_YAW_RAD = 20
"""A yaw in radians passes 2π when it is rounded up, or when it winds on round a lap."""

Measures = dict[str, float]
"""These are one row's numbers, by the meanings of their columns."""


def read_gate_list(path: Path, columns: str | None = None, start: Point | None = None) -> Track:
    """Read a CSV file, and warn of whatever in it is left out or reordered.

    `columns` names the columns of a file without a header, comma-separated. `start` is the pad.
    """
    notes: list[str] = []
    try:
        if path.suffix.lower() in _OTHER_FORMATS:
            raise ValueError("`track import` reads only CSV; write a row of x,y,z for each gate")
        check_size(path)
        table = read_table(path.read_text("utf-8-sig"), columns, notes)
        track = _track(path.stem, table, start, notes)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (ValueError, csv.Error) as error:
        raise InputError(f"Cannot import {path}: {str(error).removesuffix('.')}.") from error
    for note in notes:
        warnings.warn(f"In {path}, {note}.", stacklevel=2)
    return track


def _track(name: str, table: Table, pad: Point | None, notes: list[str]) -> Track:
    start_row, gate_rows = arrange(table, notes)
    if not gate_rows:
        raise ValueError("it holds no gates")
    decimal_marks: set[str] = set()
    measures = {row.line: _measures(row, table, decimal_marks) for row in table.rows}
    _check_yaw_unit([measures[row.line].get("yaw", 0.0) for row in gate_rows])
    gates = tuple(_gate(row.line, measures[row.line]) for row in gate_rows)
    if start_row and pad:
        notes.append(f"the start on line {start_row.line} is left out, as --start replaces it")
    elif start_row:
        notes.append(f"line {start_row.line} is no gate: only its position is read, as the start")
        pad = _position(measures[start_row.line])
    track = Track(name, _start(gates, pad), gates)
    check_frames_apart(track)
    return track


def _measures(row: Row, table: Table, decimal_marks: set[str]) -> Measures:
    """Read a row's numbers. `decimal_marks` gathers those of the whole file, which must agree."""
    measures = {}
    for (heading, meaning), cell in zip(table.columns, row.cells, strict=True):
        if meaning not in MEASURES or not (cell or meaning in POSITION):
            continue
        plain = cell.replace(",", ".").replace("−", "-")
        if not NUMBER.fullmatch(cell) or not math.isfinite(float(plain)):
            raise ValueError(f"line {row.line}: {heading} is {cell!r}, not a plain number")
        decimal_marks |= {*cell} & {".", ","}
        could_be_thousands = re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", cell)
        if len(decimal_marks) > 1 or (could_be_thousands and table.separator == ","):
            raise ValueError(
                f"line {row.line}: the comma or point in {cell!r} is ambiguous; use decimal "
                "points throughout, and no mark for thousands"
            )
        measures[meaning] = float(plain)
    if len({*QUATERNION} & measures.keys()) not in (0, 4):
        raise ValueError(f"line {row.line} has only part of a quaternion; give all four or none")
    return measures


def _check_yaw_unit(yaws: list[float]) -> None:
    limit = 2 * math.pi if all(yaw.is_integer() for yaw in yaws) else _MAX_YAW_RAD
    if 0 < max(map(abs, yaws)) <= limit:
        raise ValueError(
            "yaw is ambiguous, as it could be in degrees or radians; name the column yaw_deg or "
            "yaw_rad"
        )


def _position(measures: Measures) -> Point:
    return measures["x"], measures["y"], measures["z"]


def _gate(line: int, measures: Measures) -> Gate:
    given: dict[str, Any] = {size: measures[size] for size in SIZES if size in measures}
    if "qw" in measures:
        given["orientation_wxyz"] = [measures[part] for part in QUATERNION]
    for angle in measures.keys() & ANGLES:
        radians = measures[angle] if angle == "yawrad" else math.radians(measures[angle])
        heading = radians if angle == "headingdeg" else radians + math.pi / 2
        given["orientation_wxyz"] = upright(math.cos(heading), math.sin(heading))
    try:
        return Gate(_position(measures), **given)
    except BadValueError as error:
        raise ValueError(f"line {line}: {error}") from error


def _start(gates: tuple[Gate, ...], pad: Point | None) -> Start:
    """The drone faces as the first gate does. Without a pad, it is a little before that gate."""
    first_legs = Track("", Start(pad or gates[0].position), gates[:2])
    first = pack_gates(first_legs.gates)[0]
    north, east, _ = first["heading"].tolist()
    before = (first["centre"] - _RUN_UP_M * first["heading"]).astype(float).round(3).tolist()
    return Start(pad or before, round(math.degrees(math.atan2(east, north)), 1))
