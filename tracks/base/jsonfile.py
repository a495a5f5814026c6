"""Read a JSON file that a person may have written, and say what is wrong with it in one line."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tracks.base.errors import InputError

Schema = TypeVar("Schema")

MAX_BYTES = 16_000_000


class Versioned(msgspec.Struct):
    """Every version of every file format has this field, so it can be read before the rest."""

    version: int = 1


def check_size(path: Path, max_bytes: int = MAX_BYTES) -> None:
    """Raise `ValueError` for a file that is too large to be one that a person wrote."""
    if path.stat().st_size > max_bytes:
        raise ValueError(f"it is larger than {max_bytes / 10**6:g} MB")


@contextmanager
def reading(path: Path, what: str, max_bytes: int = MAX_BYTES) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into an `InputError` of one line.

    `what` is the kind of file, as messages and docs/files.md name it.
    """
    try:
        check_size(path, max_bytes)
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path} is not a valid {what} file: {_cause(error)}. "
            "docs/files.md describes the format."
        ) from error


def read_json(path: Path, schema: type[Schema], what: str, version: int = 1) -> Schema:
    """Return the file's content as a `schema`, which reads formats up to `version`."""
    with reading(path, what):
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        if msgspec.convert(document, Versioned, strict=False).version > version:
            raise InputError(f"{path} has a newer format version. Upgrade hjb-racer to open it.")
        return msgspec.convert(document, schema, strict=False)


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "its brackets are nested too deeply"
    if isinstance(error, UnicodeError):
        return "it is not text in UTF-8"
    return str(error).replace(". - at `", " - at `").removesuffix(".")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice in one object")
    return members
