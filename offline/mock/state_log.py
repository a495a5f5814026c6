"""The file that `simLogMultirotorState` asks for, with a vehicle's state in every frame."""

import re
from itertools import count
from pathlib import Path

from tracks.base.arrays import Array
from tracks.base.writing import claim_unused

LOGGED_FIELDS = {
    "pos": "x,y,z",
    "quat": "qw,qx,qy,qz",
    "vel": "vx,vy,vz",
    "rates": "p,q,r",
    "acc": "ax,ay,az",
    "acting": "rotor_0,rotor_1,rotor_2,rotor_3",
}
"""This holds the columns of each of the simulator's fields. Positions are in the global frame."""


class StateLog:
    """A state log is a new CSV file in `folder`."""

    def __init__(self, folder: Path, vehicle: str) -> None:
        stem = "multirotor_state_log_" + re.sub(r"\W", "_", vehicle)
        path = claim_unused(folder / f"{stem}_{number}.csv" for number in count(1))
        self._file = path.open("w", encoding="utf-8", buffering=1)
        print("time_ns", *LOGGED_FIELDS.values(), sep=",", file=self._file)

    def add(self, time_ns: int, values: Array) -> None:
        """Write one frame's row."""
        self._file.write(",".join([str(time_ns), *map(str, values)]) + "\n")

    def close(self) -> None:
        """Close the file."""
        self._file.close()
