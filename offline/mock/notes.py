"""What the mock says of a script's mistakes, since the official client's `join` hides errors."""

from collections import defaultdict
from collections.abc import Callable
from enum import StrEnum

from tracks.base.progress import say
from tracks.base.text import printable

MAX_NOTES_PER_TOPIC = 20
MAX_NOTE_LENGTH = 400


class Topic(StrEnum):
    """Each topic has its own allowance of notes, so that a flood of one hides no other."""

    REFUSAL = "refused calls"
    NO_MOTION = "commands that move nothing"
    NAME = "unknown names"
    LEVEL = "missing levels"
    SETTINGS = "the settings"
    MESSAGE = "clients' log messages"


_NO_MISTAKES = (Topic.SETTINGS, Topic.MESSAGE)
"""A correct script can cause these, so they are only logged."""


class Notes:
    """Notes are single lines that are bounded in number and length, and never repeated.

    Attributes:
        failure: The first exception that the delivery of a note raised. It is kept for the mock's
            owner, since raising it would leave a client without its reply.
    """

    def __init__(self, on_note: Callable[[str], None]) -> None:
        self.failure: BaseException | None = None
        self._on_note = on_note
        self._said: dict[Topic, set[str]] = defaultdict(set)

    def say(self, topic: Topic, line: str, kind: str | None = None) -> None:
        """Say the line, unless one of its kind was said. By default each line is its own kind."""
        said = self._said[topic]
        kind = (kind or line)[:MAX_NOTE_LENGTH]
        if kind in said or len(said) > MAX_NOTES_PER_TOPIC:
            return
        said.add(kind)
        if len(said) > MAX_NOTES_PER_TOPIC:
            line = f"The mock says no more about {topic}."
        line = printable(line[: MAX_NOTE_LENGTH + 1])
        deliver = say if topic in _NO_MISTAKES else self._on_note
        try:
            deliver(line if len(line) <= MAX_NOTE_LENGTH else line[: MAX_NOTE_LENGTH - 3] + "...")
        except BaseException as error:  # `pytest.fail` and a closed pipe raise no `Exception`.
            self.failure = self.failure or error
