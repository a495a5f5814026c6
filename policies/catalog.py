"""From what a user types after `--policy` to a checkpoint."""

from pathlib import Path

from policies.checkpoint import Checkpoint, load_checkpoint
from policies.policy import Policy
from tracks.errors import InputError

SHIPPED = {p.stem: p for p in sorted(Path(__file__).with_name("shipped").glob("*.npz"))}
BEST = "best"


def resolve(name: str) -> str:
    """The shipped policy that `best` stands for. Any other name stands for itself."""
    return "hjb-rl" if name == BEST else name


def find_checkpoint(name_or_path: str) -> Checkpoint:
    path = SHIPPED.get(resolve(name_or_path.lower()), Path(name_or_path))
    if not path.exists():
        raise InputError(
            f"Unknown policy {name_or_path!r}. Give a checkpoint file or one of "
            f"{', '.join([BEST, *SHIPPED])}."
        )
    return load_checkpoint(path)


def load_policy(name_or_path: str = BEST) -> Policy:
    return find_checkpoint(name_or_path).policy()
