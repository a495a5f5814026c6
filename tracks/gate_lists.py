"""Read a list of gates from CSV, as people and spreadsheets save it. Nothing is guessed."""

import csv
import math
import re
from pathlib import Path
from typing import Any

import msgspec

from tracks.courses import pack
from tracks.errors import InputError
from tracks.files import TrackDocument
from tracks.jsonfile import MAX_BYTES
from tracks.track import Point, Track, upright

_POSITION, _QUATERNION = ("x", "y", "z"), ("qw", "qx", "qy", "qz")
_ANGLES = ("yawdeg", "yawrad", "yaw", "headingdeg")
_SIZES = ("width", "height", "depth")
_KNOWN = (*_POSITION, *_QUATERNION, *_ANGLES, *_SIZES)
_COUNTERS = ("name", "gate", "gateid", "id", "index", "n", "no", "number")
"""Other columns are passed over only if they hold text."""
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_RUN_UP_M = 4.0

Rows = list[tuple[int, list[str]]]
"""Line numbers and cells."""


def _meaning(heading: str) -> str:
    """ "Position.x_val (m)" is x, "orientation.w_val" is qw, "Yaw [degrees]" is yawdeg."""
    name = re.sub(r"[(\[]m[)\]]|_m$|_val\b|[^a-z0-9]", "", heading.lower().strip())
    name = re.sub(r"^(gate)?(position|pos|p)(?=[xyz]$)", "", name)
    name = re.sub(r"^(orientation|quaternion|quat|rotation|rot)(?=[wxyz]$)", "q", name)
    name = name.replace("degrees", "deg").replace("radians", "rad")
    return {"w": "qw", "north": "x", "east": "y", "down": "z"}.get(name, name)


def _columns(headings: list[str]) -> list[str]:
    """AirSim names a position's parts and a quaternion's alike. The quaternion comes second."""
    names = list(map(_meaning, headings))
    if "qw" in names and {*_POSITION} <= {*names[: names.index("qw")]}:
        names = [f"q{n}" if n in _POSITION and n in names[:i] else n for i, n in enumerate(names)]
    names = [name or ("index" if i == 0 else f"number {i + 1}") for i, name in enumerate(names)]
    if twice := [name for name in _KNOWN if names.count(name) > 1]:
        raise ValueError(f"two columns mean {twice[0]}")
    if not {*_POSITION} <= {*names}:
        raise ValueError("it needs the columns x, y and z")
    parts = len({*_QUATERNION} & {*names})
    if parts not in (0, 4) or parts // 4 + len({*_ANGLES} & {*names}) > 1:
        raise ValueError("give all of qw, qx, qy and qz, or one angle, but not both")
    return names


def _split(text: str) -> tuple[Rows, str]:
    """By the separator that the last line holds. With semicolons or tabs, a comma is decimal."""
    lines = text.splitlines()
    filled = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")] or [""]
    separator = next(
        (mark for mark in "\t;|," if re.sub('"[^"]*"', "", filled[-1]).count(mark) >= 2), ","
    )
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)], separator


def _find_columns(rows: Rows, given: str | None) -> tuple[list[str], Rows]:
    """Rows above the header are a title. Without a header, only three columns are unambiguous."""
    for index, (_, cells) in enumerate(rows):
        if len({*_POSITION} & {*map(_meaning, cells)}) >= 2:
            return _columns(given.split(",") if given else cells), rows[index + 1 :]
    while rows and sum(map(bool, rows[0][1])) == 1 and re.search("[A-Za-z]", rows[0][1][0]):
        rows = rows[1:]
    if not given and any(sum(map(bool, cells)) != 3 for _, cells in rows):
        raise ValueError("it has no header with x, y and z; add one, or give --columns")
    return _columns((given or "x,y,z").split(",")), rows


def _numbers(columns: list[str], rows: Rows, separator: str) -> list[dict[str, float]]:
    gates, marks = [], set()
    for line, cells in rows:
        if any(cells[len(columns) :]):
            raise ValueError(
                f"line {line} has more cells than columns; decimal commas need semicolons"
            )
        gate = {}
        for name, cell in zip(columns, cells + [""] * len(columns), strict=False):
            if name not in _KNOWN:
                if match := re.fullmatch(r"Gate(\d+)(_\d+)?", cell):
                    gate["order"] = float(match[1])
                elif name in _COUNTERS and cell.isdecimal():
                    gate["count"] = float(cell)
                elif name != "notes" and _NUMBER.fullmatch(cell):  # it may be a misspelling
                    raise ValueError(f"the column {name!r} is unknown; rename or remove it")
            elif cell or name in _POSITION:
                marks |= {*cell} & {".", ","}
                might_be_thousands = separator == "," and re.fullmatch(
                    r"-?[1-9]\d{0,2},\d{3}", cell
                )
                if len(marks) > 1 or might_be_thousands:
                    raise ValueError(f"line {line}: the comma or point in {cell!r} is ambiguous")
                if not _NUMBER.fullmatch(cell):
                    raise ValueError(f"line {line}: {name} is {cell!r}, not a number")
                gate[name] = float(cell.replace(",", ".").replace("−", "-"))
        if len({*_QUATERNION} & gate.keys()) not in (0, 4):
            raise ValueError(f"line {line} has only part of a quaternion")
        gates.append(gate)
    if (counts := [gate["count"] for gate in gates if "count" in gate]) != sorted(counts):
        raise ValueError("its gates' numbers are not in order; sort the rows as they are flown")
    # The simulator lists gates in no order, and their names hold the right one.
    return sorted(gates, key=lambda g: g["order"]) if all("order" in g for g in gates) else gates


def _entry(gate: dict[str, float]) -> dict[str, Any]:
    entry: dict[str, Any] = {size: gate[size] for size in _SIZES if size in gate}
    entry["position"] = [gate[axis] for axis in _POSITION]
    if "qw" in gate:
        entry["orientation_wxyz"] = [gate[part] for part in _QUATERNION]
    for angle in gate.keys() & _ANGLES:
        radians = gate[angle] if angle == "yawrad" else math.radians(gate[angle])
        heading = radians if angle == "headingdeg" else radians + math.pi / 2
        entry["orientation_wxyz"] = upright(math.cos(heading), math.sin(heading))
    return entry


def _with_start(name: str, entries: list[dict[str, Any]], start: Point | None) -> Track:
    """Without a start, the drone begins level with the first gate and a little before it."""

    def track_from(position: Any, yaw_deg: float) -> Track:
        document = {
            "name": name,
            "start": {"position": position, "yaw_deg": yaw_deg},
            "gates": entries,
        }
        return msgspec.convert(document, TrackDocument).to_track()

    gate = pack([track_from(start or entries[0]["position"], 0)]).gates[0]
    north, east, _ = gate["heading"].tolist()
    before = (gate["centre"] - _RUN_UP_M * gate["heading"]).astype(float).round(3).tolist()
    return track_from(start or before, round(math.degrees(math.atan2(east, north)), 1))


def read_gate_list(path: Path, columns: str | None = None, start: Point | None = None) -> Track:
    """`columns` names them, comma-separated, for a file without a header."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
        rows, separator = _split(path.read_text("utf-8-sig"))
        gates = _numbers(*_find_columns(rows, columns), separator)
        if not gates:
            raise ValueError("it holds no gates")
        if 0 < max(abs(gate.get("yaw", 0)) for gate in gates) <= 2 * math.pi:
            raise ValueError(
                "yaw could be in degrees or radians; name the column yaw_deg or yaw_rad"
            )
        return _with_start(path.stem, list(map(_entry, gates)), start)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (ValueError, csv.Error, msgspec.ValidationError) as error:
        raise InputError(f"Cannot import {path}: {error}.") from error
