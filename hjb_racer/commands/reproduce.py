"""`reproduce`: redo the HJB-RL paper's tables and figures."""

from typing import TYPE_CHECKING

from hjb_racer.arguments import PathChoice, as_flag, as_folder, as_seed
from hjb_racer.printing import print_line, print_table
from tracks.base.extras import require

if TYPE_CHECKING:
    from offline.paper.reproduce import PaperResult


def reproduce(
    out: PathChoice = "runs/paper", *, retrain: bool = False, seed: int = 0
) -> "PaperResult":
    """Redo the HJB-RL paper's tables and figures. This needs the `pictures` extra.

    Args:
        out: A new or empty folder for the results.
        retrain: Whether to train everything from nothing, at the paper's two learning rates too.
        seed: The same seed gives the same results.

    Returns:
        A dict with each table as a list of rows, and the path of the `page` that shows them.
    """
    require("matplotlib", "pictures")
    from offline.paper import reproduce as paper

    return paper.reproduce(as_folder("out", out), as_flag("retrain", retrain), as_seed(seed))


def print_tables(result: "PaperResult") -> None:
    """Print what `reproduce` returned."""
    for table in result.values():
        if isinstance(table, list):
            print_table(table, left=[next(iter(table[0]))])
            print_line()
    print_line(f"Tables and figures: {result['page']}")
