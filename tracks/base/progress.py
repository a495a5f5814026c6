"""Progress and remarks, on standard error.

Names come from users' files, so nothing here reads text as markup.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from tracks.base.text import printable

_ASIDES = Console(stderr=True, markup=False, highlight=False, emoji=False)


def hush() -> None:
    """Say nothing more, and show no progress."""
    _ASIDES.quiet = True


def say(text: str) -> None:
    """Make a remark of one line."""
    _ASIDES.print(_shown(text), soft_wrap=True)


def _shown(text: str) -> str:
    return printable(text, _ASIDES.encoding)


@contextmanager
def progress_bar(
    label: str, total: float, done: int = 0, timed: bool = True
) -> Iterator[Callable[[float, str], None]]:
    """Yields `update(done, note)`. A `timed` bar shows the time left."""
    columns = (
        TextColumn("{task.fields[label]}", markup=False),
        BarColumn(bar_width=16),
        *([TaskProgressColumn(), TimeRemainingColumn(elapsed_when_finished=True)] if timed else []),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=_ASIDES, refresh_per_second=5) as bar:
        task = bar.add_task("", total=total, completed=done, label=_shown(label))
        yield lambda completed, note: bar.update(
            task, completed=completed, description=_shown(note)
        )
