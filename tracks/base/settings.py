"""Settings are frozen records, which users read and change by dotted keys such as `reward.crash`.

A record is a dataclass or a named tuple. The annotation of a field gives its type and its range,
and the "Attributes" in the record's docstring say what it means. A field may hold another record,
or None where that part is absent.
"""

import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass, replace
from difflib import SequenceMatcher
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

import msgspec
from msgspec import Meta

from tracks.base.errors import InputError
from tracks.base.values import describe

Record = TypeVar("Record")

_LARGEST = 10**6
Number = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST)]
NonNegative = Annotated[float, Meta(ge=0, le=_LARGEST)]
Positive = Annotated[float, Meta(gt=0, le=_LARGEST)]
Share = Annotated[float, Meta(ge=0, le=1)]
PositiveShare = Annotated[float, Meta(gt=0, le=1)]
Count = Annotated[int, Meta(ge=1, le=_LARGEST)]
CountOrZero = Annotated[int, Meta(ge=0, le=_LARGEST)]
Widths = Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(max_length=16)]
"""These are the numbers of units in a network's hidden layers."""

_ATTRIBUTE = re.compile(r"^    (\w+): (.+(?:\n        .+)*)", re.MULTILINE)


class Setting(NamedTuple):
    """One value of a record, under its dotted key, with a sentence or two on what it means."""

    key: str
    value: Any
    meaning: str


def settings_of(record: Any, prefix: str = "") -> Iterator[Setting]:
    """Yield every value in the record, and in the records that it holds."""
    meanings = dict(_ATTRIBUTE.findall(inspect.getdoc(record) or ""))
    for name in get_type_hints(type(record)):
        value = getattr(record, name)
        if _is_record(value):
            yield from settings_of(value, f"{prefix}{name}.")
        elif value is not None:
            yield Setting(prefix + name, value, " ".join(meanings.get(name, "").split()))


def values_of(record: Any) -> dict[str, Any]:
    """Return the record's values by their dotted keys."""
    return {setting.key: setting.value for setting in settings_of(record)}


def flattened(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the values of nested mappings by dotted keys. One that is given twice is refused."""
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        key = f"{prefix}{name}"
        more = flattened(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
        if twice := flat.keys() & more.keys():
            raise InputError(f"The key {min(twice)!r} is given twice.")
        flat |= more
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Return values with dotted keys as nested dicts, with lists for tuples, as JSON holds them."""
    tables: dict[str, Any] = {}
    for key, value in flat.items():
        *path, name = key.split(".")
        table = tables
        for part in path:
            table = table.setdefault(part, {})
        table[name] = list(value) if isinstance(value, tuple) else value
    return tables


def check_keys(given: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    """Refuse a dotted key that is not among the `known` ones, and name the nearest that is."""
    for key in given:
        if key not in known:
            nearest = max(known, key=lambda other: _likeness(key[:100].lower(), other))
            raise InputError(f"Unknown key {describe(key)}. The nearest is {nearest!r}.")


def changed(record: Record, changes: Mapping[str, Any], prefix: str = "") -> Record:
    """Return a copy of the record with new values, each checked against its annotation.

    `changes` has dotted keys. Those that name nothing in this record are passed over.
    """
    new = {}
    for name, annotation in get_type_hints(type(record), include_extras=True).items():
        key = prefix + name
        if _is_record(value := getattr(record, name)):
            new[name] = changed(value, changes, f"{key}.")
        elif key in changes:
            new[name] = _converted(key, changes[key], annotation)
    copy: Any = record
    return replace(copy, **new) if is_dataclass(record) else copy._replace(**new)  # type: ignore[no-any-return]


def _is_record(value: object) -> bool:
    return is_dataclass(value) or hasattr(value, "_fields")


def _likeness(typed: str, key: str) -> float:
    """Score how like a key some text is. A right name in the wrong section scores well too."""
    whole = SequenceMatcher(None, typed, key).ratio()
    names = SequenceMatcher(None, typed.rpartition(".")[2], key.rpartition(".")[2]).ratio()
    return whole + names


def _converted(key: str, value: Any, annotation: Any) -> Any:
    try:
        plain = msgspec.to_builtins(value, enc_hook=lambda numpy_value: numpy_value.tolist())
        return msgspec.convert(plain, annotation, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{key} cannot be {describe(value)}. {error}.") from error
    except (AttributeError, TypeError) as error:
        raise InputError(f"{key} cannot be {describe(value)}. Give a plain value.") from error
