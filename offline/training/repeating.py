"""The command that makes a checkpoint again."""

import shlex
from pathlib import Path
from typing import NamedTuple

from offline.training.inputs import find_input
from offline.training.provenance import command_line
from offline.training.stages import STAGES
from policies.catalog import SHIPPED
from policies.checkpoint import Header, Input
from policies.drone import ADRL_DRONE
from tracks.base.writing import numbered
from tracks.files import builtin_name, load_track

_ADAPT = "adapt"
_OPTIONS = ("--iterations", "--learning-rate", "--grid", "--method", "--risk", "--sampling")
"""In a checkpoint without a config, these options of its stored command tell its settings."""


class Repeat(NamedTuple):
    """A command, or None if no stage makes this checkpoint, and what to know before running it."""

    command: str | None
    notes: list[str]


def repeat_of(path: Path, header: Header) -> Repeat:
    """Return the command that trains the checkpoint at `path` anew, into a new folder."""
    try:
        words = shlex.split(header.command)
    except ValueError:
        words = []
    if header.stage not in (*STAGES, _ADAPT) or not words:
        return Repeat(None, ["It was not made by a command of this release."])
    stored = dict(zip(words[3::2], words[4::2], strict=False))
    notes: list[str] = []
    flags: dict[str, object] = {"--track": _track(path, header)}
    if header.drone != ADRL_DRONE or "--drone" in stored:
        flags["--drone"] = None if header.stage == _ADAPT else path

    if header.stage == _ADAPT:
        records = [_found(record, path, notes) for record in header.records]
        verb = [_ADAPT, *(records or [_missing("RECORDS", notes)])]
        flags["--policy"] = _start(path, header, stored.get("--policy"), notes)
    else:
        verb = ["train", header.stage]
        flags["--init"] = _start(path, header, stored.get("--init"), notes)
    if header.config is None:
        flags |= {option: stored.get(option) for option in _OPTIONS}
    else:
        flags["--config"] = path
    if "--sim" in stored:
        flags["--sim"] = "HOST"
    again = numbered(Path("runs", f"{header.stage}-again"))
    flags["--out"] = next(folder for folder in again if not folder.exists())

    command = command_line(verb, header.seed, flags)
    if header.ranks > 1:
        command = f"torchrun --standalone --nproc-per-node {header.ranks} --no-python {command}"
    return Repeat(command, notes + _cautions(header, stored))


def _track(path: Path, header: Header) -> str | Path | None:
    if header.track is None:
        return None
    name = builtin_name(header.track.name)
    return name if name and load_track(name) == header.track.to_track() else path


def _start(path: Path, header: Header, stored_name: str | None, notes: list[str]) -> str | None:
    if header.start:
        return _found(header.start, path, notes)
    if stored_name in (None, "best", *SHIPPED):
        return stored_name
    return _missing(str(stored_name), notes)


def _found(source: Input, path: Path, notes: list[str]) -> str:
    found = find_input(source, path.parent, SHIPPED.values())
    if found is None:
        return _missing(source.name, notes)
    return found.stem if found in SHIPPED.values() else str(found)


def _missing(name: str, notes: list[str]) -> str:
    notes.append(f"The run read {name}, which is not kept beside it. Put in that file's path.")
    return f"PATH/TO/{name}"


def _cautions(header: Header, stored: dict[str, str]) -> list[str]:
    cautions = {
        "It holds no config, so the command takes today's defaults, which may be others.": (
            header.config is None and header.stage != _ADAPT
        ),
        "It was cut short, and the command runs to the end.": not header.complete,
        "Put in the simulator's address. Its races differ from run to run.": "--sim" in stored,
    }
    return [caution for caution, applies in cautions.items() if applies]
