"""Lines and tables for people, on standard output.

Names come from users' files, so nothing here reads text as markup.
"""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table

from tracks.base.text import printable


def _console() -> Console:
    # It is wide enough never to cut a figure short, whatever the terminal.
    return Console(markup=False, highlight=False, emoji=False, width=1000)


def print_line(text: str = "") -> None:
    """Print one line, with control characters and those that the output lacks spelt out."""
    print(printable(text, _console().encoding))


def print_table(rows: Sequence[Mapping[str, str]], left: Iterable[str] = ()) -> None:
    """Print rows whose keys are the headings. Columns are aligned right, but those in `left`."""
    console = _console()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for key in rows[0]:
        justify: JustifyMethod = "left" if key in left else "right"
        table.add_column(printable(key, console.encoding), justify=justify)
    for row in rows:
        table.add_row(*(printable(cell, console.encoding) for cell in row.values()))
    console.print(table)
