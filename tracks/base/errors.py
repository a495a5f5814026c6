"""A command fails in two ways. Each message is one line that names the cause and the fix."""


class RacerError(Exception):
    """The work could not be done. The command line exits with 1."""


class InputError(RacerError):
    """A name, file or option from the user is wrong. The command line exits with 2."""


class BadValueError(InputError, ValueError):
    """A record was given a wrong value. As it is a `ValueError`, msgspec adds where it stood."""
