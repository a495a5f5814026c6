"""A config as text: a TOML file, and the `KEY=VALUE` of `--set`."""

import ast
import json
import textwrap
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tracks.base.errors import InputError
from tracks.base.jsonfile import reading
from tracks.base.settings import Setting
from tracks.base.values import describe

_MAX_BYTES = 100_000
_COMMENT_WIDTH = 100


def read_config(path: Path) -> dict[str, Any]:
    """Return the tables of a TOML file, or raise `InputError`."""
    with reading(path, "config", _MAX_BYTES):
        return tomllib.loads(path.read_text("utf-8-sig"))


def parse_assignment(text: str) -> tuple[str, Any]:
    """Return the key and the value of "KEY=VALUE". What is no number or list is taken as text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set got {describe(text)}. Write it as KEY=VALUE, without spaces.")
    try:
        return key, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return key, value


def to_toml(settings: Iterable[Setting]) -> str:
    """Return the settings as a TOML file, each under a comment that says what it means."""
    tables: dict[str, list[str]] = {}
    for key, value, meaning in settings:
        table, _, name = key.rpartition(".")
        comment = textwrap.wrap(
            meaning, _COMMENT_WIDTH, initial_indent="# ", subsequent_indent="# "
        )
        tables.setdefault(table, []).extend([*comment, f"{name} = {json.dumps(value)}"])
    return "\n".join("\n".join([f"[{table}]", *lines, ""]) for table, lines in tables.items())
