"""`optimum`: solve for a track's time-optimal lap."""

from typing import TYPE_CHECKING

from hjb_racer.arguments import DroneChoice, PathChoice, TrackChoice, as_drone, as_folder, as_track
from hjb_racer.printing import print_line
from policies.drone import ADRL_DRONE
from tracks.base.extras import require

if TYPE_CHECKING:
    from offline.optimum.record import OptimumResult


def optimum(
    track: TrackChoice | None = None, *, drone: DroneChoice | None = None, out: PathChoice = "runs"
) -> "OptimumResult":
    """Solve for the time-optimal lap of a point mass with the drone's thrust and drag.

    This needs the `optimum` extra.

    Args:
        track: A `Track`, a built-in track's name or a track file. By default it is
            Soccer_Field_Easy.
        drone: A `Drone`, or a drone file. By default it is ADRL's.
        out: The folder for the lap's flight record.

    Returns:
        A dict with the lap's `time_s` in seconds, the `track`'s name and the `record`'s path.
    """
    require("casadi", "optimum")
    from offline.optimum.record import record_optimum

    return record_optimum(as_track(track), as_drone(drone) or ADRL_DRONE, as_folder("out", out))


def print_optimum(result: "OptimumResult") -> None:
    """Print what `optimum` returned."""
    lap = f"The optimal lap of {result['track']} takes {result['time_s']:.3f} s."
    print_line(f"{lap} Record: {result['record']}")
