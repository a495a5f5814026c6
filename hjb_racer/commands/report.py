"""`report`: make a page, pictures and videos of recorded flights."""

from collections.abc import Sequence

from hjb_racer.arguments import PathChoice, as_flag, as_folder, as_paths
from hjb_racer.printing import print_table
from racer.report.table import table_cells
from racer.summaries import ReportRow
from tracks.base.extras import require


def report(
    files: PathChoice | Sequence[PathChoice], *, out: PathChoice = "runs", video: bool = False
) -> list[ReportRow]:
    """Make a page on flight records or ADRL's race logs. This needs the `pictures` extra.

    Args:
        files: A flight record or a race log, or a list of them, whose flights are overlaid.
        out: The folder for the page and the pictures.
        video: Whether to write each flight as an MP4 too.

    Returns:
        A dict for each flight, with the keys of `race`'s, the `vehicle`, and the path of the
        `page`. What a file does not tell is None.
    """
    for module in ("plotly", "matplotlib", "cv2"):
        require(module, "pictures")
    if as_flag("video", video):
        require("av", "pictures")
    from racer.report import folder

    return folder.report(as_paths("files", files), as_folder("out", out), video)


def print_report(rows: Sequence[ReportRow]) -> None:
    """Print the rows that `report` returned, as a table."""
    print_table(table_cells(rows), left=("file", "racer", "flown by"))
