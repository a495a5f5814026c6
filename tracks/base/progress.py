"""Remarks and progress bars, which show only while the logger "hjb_racer" is enabled for INFO.

Names come from users' files, so nothing here reads text as markup.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from tracks.base.text import printable

LOGGER = logging.getLogger("hjb_racer")
_STDERR = Console(stderr=True, markup=False, highlight=False, emoji=False)


class RemarkHandler(logging.Handler):
    """Prints bare remarks on standard error, above any progress bar that is being drawn there."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print the record's message as one line."""
        _STDERR.print(_shown(self.format(record)), soft_wrap=True)


def show_remarks() -> None:
    """Print remarks and progress bars on standard error, as the command line does."""
    LOGGER.addHandler(RemarkHandler())
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False  # A library that sets up the root logger would repeat them.


def say(text: str) -> None:
    """Log a remark of one line, at INFO."""
    LOGGER.info(printable(text))


@contextmanager
def progress_bar(
    label: str, total: float, done: int = 0, timed: bool = True
) -> Iterator[Callable[[float, str], None]]:
    """Show a bar for a block, and yield `update(done, note)`. A `timed` bar has the time left."""
    if not LOGGER.isEnabledFor(logging.INFO):
        yield lambda completed, note: None
        return
    columns = (
        TextColumn("{task.fields[label]}", markup=False),
        BarColumn(bar_width=16),
        *([TaskProgressColumn(), TimeRemainingColumn(elapsed_when_finished=True)] if timed else []),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=_STDERR, refresh_per_second=5) as bar:
        task = bar.add_task("", total=total, completed=done, label=_shown(label))
        yield lambda completed, note: bar.update(
            task, completed=completed, description=_shown(note)
        )


def _shown(text: str) -> str:
    return printable(text, _STDERR.encoding)
