"""`export`: write a trained network as an ONNX file, for use outside hjb-racer."""

from pathlib import Path
from typing import Any

from hjb_racer import __version__
from hjb_racer.arguments import PathChoice, as_path
from hjb_racer.printing import print_line
from policies.catalog import BEST, GENERAL, PolicyChoice, enter, find_checkpoint
from policies.network import NetworkPolicy
from tracks.base.errors import InputError
from tracks.base.extras import require
from tracks.base.text import printable
from tracks.base.writing import write_file


def export(policy: PolicyChoice, out: PathChoice) -> dict[str, Any]:
    """Write a network as an ONNX file, from (N, size) observations to (N, 3) actions.

    This needs the `export` extra. docs/export.md says how to turn the actions into commands.

    Args:
        policy: A shipped network's name, a network's checkpoint file, or what `load_policy`
            returns for either. Any other policy is refused, and so is "best".
        out: The file to write, which must not exist.

    Returns:
        A dict with the `file`'s path and the model's metadata, such as the `observation`'s name,
        the `action_axes`, `max_thrust_n` and `weight_n` in newtons, and `decision_period_s`.
    """
    path = as_path("out", out)
    entrant = enter(policy)
    network = entrant.controller
    if entrant.name == BEST:
        raise InputError(
            f"{BEST} is a choice that is made for each track, and is often no network. "
            f"Name the network to export, such as {GENERAL}."
        )
    if not isinstance(network, NetworkPolicy):
        raise InputError(
            f"{entrant.name} is not a plain network, so it cannot be exported. "
            f"Give a network, such as {GENERAL} or hjb-rl, or a checkpoint of one."
        )
    require("onnx", "export")
    from offline.onnx_model import describe_network, to_onnx

    metadata = {
        "policy": printable(Path(entrant.name).name),
        **describe_network(network, find_checkpoint(entrant.name).header),
    }
    write_file(path, to_onnx(network, metadata, __version__).SerializeToString())
    return {"file": str(path), **metadata}


def print_export(result: dict[str, Any]) -> None:
    """Print what `export` returned."""
    print_line(f"Wrote {result['policy']} to {result['file']}")
    print_line(f"  input   the {result['observation_size']} numbers of {result['observation']}")
    print_line(f"  output  thrust beyond hover, in {result['action_axes']} axes")
    print_line(f"  scale   1 is {result['max_thrust_n']:.2f} N")
    print_line(f"  period  {1000 * result['decision_period_s']:.0f} ms")
