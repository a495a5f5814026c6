"""The log that ADRL writes of each race. Its times are the mock's simulated ones."""

import math
import re
import zlib
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from racer.referee import PENALTY_S
from tracks.base.arrays import Record
from tracks.base.vectors import Quat, Vec, unrotate, yaw_of
from tracks.base.writing import claim_unused


class RaceLog:
    """A log is a new file in `folder`, which grows by a few lines in every frame of one race."""

    def __init__(self, folder: Path, level: str, tier: int, number: int) -> None:
        level = "level_" + re.sub(r"\W", "_", level)[:100]
        now = datetime.now()
        # A fast clock can start two races in one second.
        times = (now + timedelta(seconds=late) for late in count())
        names = (f"{at:%d-%m-%Y_%H-%M-%S}_{level}_tier_{tier}_{number}.log" for at in times)
        path = claim_unused(folder / name for name in names)
        self._file = path.open("w", encoding="utf-8", buffering=1)
        self._checksum = 0
        self._write(f"HEADER Level {level}\nHEADER Tier {tier}\nHEADER RaceNumber {number}\n")

    def add(
        self,
        name: str,
        time_s: float,
        state: Record,
        score: Record,
        disqualified: bool,
        finished: bool,
    ) -> None:
        """Write one vehicle's lines for one frame. Unreal counts in centimetres, with z up."""
        quat = Quat(*state["quat"].tolist())
        x, y, z = (100 * state["pos"]).tolist()
        down = unrotate(quat, Vec(0.0, 0.0, 1.0))
        angles = (
            math.atan2(down.y, down.z),
            math.atan2(-down.x, math.hypot(down.y, down.z)),
            yaw_of(quat),
        )
        pose = ",".join(f"{value:.3f}" for value in (x, y, -z, *map(math.degrees, angles)))
        counts = {
            "gates_passed": score["passed"],
            "gates_missed": score["missed"],
            "collision_count": score["collisions"],
            "penalty": round(1000 * PENALTY_S * score["collisions"]),
            "disqualified": int(disqualified),
            "finished": int(finished),
        }
        facts = {"odometry_XYZRPY": f"({pose})"} | {key: n for key, n in counts.items() if n}
        self._write(
            "".join(f"{name} time {round(1000 * time_s)} {key} {v}\n" for key, v in facts.items())
        )

    def close(self) -> None:
        """End the log with its signature, which here is a CRC-32 of the text."""
        self._file.write(f"signature: {self._checksum}\n")
        self._file.close()

    def _write(self, text: str) -> None:
        self._checksum = zlib.crc32(text.encode(), self._checksum)
        self._file.write(text)
