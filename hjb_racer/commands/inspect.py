"""`inspect`: say what a checkpoint is, and how to make it again."""

import json
from typing import Any, TypedDict

import msgspec

from hjb_racer.arguments import PathChoice, as_path
from hjb_racer.printing import print_line
from offline.training.repeating import repeat_of
from policies.catalog import BEST, GENERAL, checkpoint_path
from policies.checkpoint import load_checkpoint
from policies.drone import ADRL_DRONE
from policies.network import NetworkPolicy
from tracks.base.errors import InputError
from tracks.base.settings import flattened


class Inspection(TypedDict):
    """A checkpoint's header, as docs/files.md describes it, and what follows from it.

    Attributes:
        layers: A network's inputs, hidden widths and outputs, or None for another policy.
        made_by: The command as the header has it, which names no paths.
        command: The command that makes it again from here, or None if no stage does.
        notes: What to know before running that command.
    """

    file: str
    version: int
    kind: str
    observes: str
    layers: list[int] | None
    stage: str
    seed: int
    commit: str
    ranks: int
    complete: bool
    figures: dict[str, Any]
    track: dict[str, Any] | None
    drone: dict[str, Any]
    start: dict[str, str] | None
    config: dict[str, Any] | None
    made_by: str
    command: str | None
    notes: list[str]


def inspect(policy: PathChoice) -> Inspection:
    """Say what a checkpoint is, and give the command that makes it again. This needs no torch.

    Args:
        policy: A shipped checkpoint's name, or a checkpoint file.

    Returns:
        A dict with the resolved `config`, the `track` and the `drone` as their files would hold
        them, training's `figures`, the `command` that repeats the run, `notes` on it, and more.
    """
    if policy == BEST:
        raise InputError(f"{BEST} is a choice made for each track. Name a policy, as {GENERAL}.")
    path = checkpoint_path(policy if isinstance(policy, str) else str(as_path("policy", policy)))
    checkpoint = load_checkpoint(path)
    header = checkpoint.header
    network = checkpoint.policy()
    layers = None
    if isinstance(network, NetworkPolicy):
        layers = [network.observation.size, *(len(bias) for _, bias in network.layers)]
    repeat = repeat_of(path, header)
    plain = json.loads(msgspec.json.encode(header))
    return Inspection(
        file=str(path),
        version=header.version,
        kind=header.kind,
        observes=header.observes,
        layers=layers,
        stage=header.stage,
        seed=header.seed,
        commit=header.commit,
        ranks=header.ranks,
        complete=header.complete,
        figures=header.figures,
        track=plain["track"],
        drone=plain["drone"],
        start=plain["start"],
        config=header.config,
        made_by=header.command,
        command=repeat.command,
        notes=repeat.notes,
    )


def print_inspection(result: Inspection) -> None:
    """Print what `inspect` returned."""
    layers = f" of {'-'.join(map(str, result['layers']))}" if result["layers"] else ""
    track = result["track"]
    lines = {
        "policy": f"{result['kind']}{layers}, which observes {result['observes']}",
        "made by": f"{result['made_by']}, at commit {result['commit']}",
        "start": result["start"] and result["start"]["name"],
        "track": f"{track['name']}, {len(track['gates'])} gates" if track else "none",
        "drone": _drone_text(result["drone"]),
        "figures": ", ".join(f"{key} {_brief(value)}" for key, value in result["figures"].items()),
    }
    print_line(result["file"])
    for label, text in lines.items():
        if text:
            print_line(f"  {label:8} {text}")
    if result["config"]:
        print_line("  config")
        for key, value in flattened(result["config"]).items():
            print_line(f"    {key} = {json.dumps(value)}")
    for note in result["notes"]:
        print_line(note)
    if result["command"]:
        print_line("To make it again:")
        print_line(f"  {result['command']}")


def _drone_text(drone: dict[str, Any]) -> str:
    stock = json.loads(msgspec.json.encode(ADRL_DRONE))
    differences = {key: value for key, value in drone.items() if value != stock[key]}
    return f"ADRL's, with {json.dumps(differences)}" if differences else "ADRL's"


def _brief(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)
