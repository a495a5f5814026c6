"""The real simulator's known traps and unknowns, each of which the mock can be told to show."""

from enum import StrEnum


class Quirk(StrEnum):
    """Each quirk has the name that `--quirk` takes. docs/simulator.md says what they do."""

    NAN_POSES = "nan-poses"
    SLOW_LEVEL = "slow-level"
    SHUFFLED_NAMES = "shuffled-names"
    STRAY_ACTORS = "stray-actors"
    ONE_ARGUMENT_POSE = "one-argument-pose"
    NO_INTERNAL_SCALE = "no-internal-scale"
    GARBAGE_SCALES = "garbage-scales"
    OPAQUE_ERRORS = "opaque-errors"
    OFFSET_FRAME = "offset-frame"
    OUT_OF_ORDER = "out-of-order"
    LOST_CANCEL = "lost-cancel"
    LEFTOVER_STATE = "leftover-state"
    FINISH_TELEPORT = "finish-teleport"
    LAGGING_CLOCK = "lagging-clock"
    LATE_PASSES = "late-passes"
    START_BOX = "start-box"
    DEAD_STOPS = "dead-stops"
    BAD_RELOAD = "bad-reload"
    NO_RACE_STATUS = "no-race-status"
    WITHHELD_POSES = "withheld-poses"
    HANGING_RESET = "hanging-reset"
    NO_VEHICLES = "no-vehicles"


FATAL = frozenset({Quirk.WITHHELD_POSES, Quirk.HANGING_RESET, Quirk.NO_VEHICLES})
"""No race is possible under these."""


def named(names: list[str]) -> frozenset[Quirk]:
    """Return the quirks of these names. `all` is every one under which a race is possible."""
    quirks = {Quirk(name) for name in names if name != "all"}
    return frozenset(quirks | ({*Quirk} - FATAL if "all" in names else set()))
