"""Text from users' files, made safe to show."""

import re

# C0 and C1 controls, line and paragraph separators, and Unicode's bidirectional controls.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, encoding: str = "utf-8") -> str:
    r"""Return the text as one line that a terminal shows and does not obey.

    Control characters, lone surrogates and whatever `encoding` lacks are spelt out, as in `\x1b`.
    """
    inert = _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)
    return inert.encode(encoding, "backslashreplace").decode(encoding)
