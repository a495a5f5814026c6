"""Whole commands and API calls, from the start of the process, on small and large inputs."""

import shutil
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.processes import OURS, hjb_racer, print_heading, print_row, run
from offline.mock.race_log import RaceLog
from offline.sim.link import LocalLink
from policies.catalog import load_controller
from policies.control.attitude import rate_gains
from policies.drone import ADRL_DRONE
from racer.loop import fly
from racer.record import RecordWriter, parse_record
from tracks.courses import pack
from tracks.files import load_track, save_track
from tracks.generator import random_tracks

SEED = 2027
RECORDS = 50
API = "import hjb_racer as h; h.evaluate('best', h.load_track('{}'))"
GYM = (
    "import gymnasium as g; e = g.make('hjb_racer:HjbRacer-v0', track='{}'); e.reset()\n"
    "for _ in range(10_000): any(e.step(e.action_space.sample())[2:4]) and e.reset()"
)


def make_inputs(folder: Path) -> None:
    """Write two tracks, also as CSV, 50 records of Soccer Field, and one of five minutes."""
    for gates in (2, 500):
        [track] = random_tracks(1, SEED, gates=gates)
        save_track(track, folder / f"{gates}.json")
        centres = [gate.position for gate in track.gates]
        np.savetxt(folder / f"{gates}.csv", centres, delimiter=",")
    for number, raced in enumerate([load_track()] * RECORDS + [track]):
        out = folder / ("long" if raced is track else "laps")
        rng = np.random.default_rng(0)
        with (
            closing(
                RecordWriter(out, raced, "cautious", "drone_1", rate_gains(ADRL_DRONE))
            ) as record,
            closing(RaceLog(out, raced.name, 1, number)) as log,
        ):

            def watch(step, record=record, log=log):
                record.add(step)
                state = step.reading.states[0]
                score = step.scores[0]
                log.add("drone_1", step.reading.time_s, state, score, False, False)

            fly(LocalLink(pack([raced]), rng), load_controller("cautious"), watch=watch)


def to_take_off_s(folder: Path, *args: str, **variables: str) -> float:
    """Return the seconds from the start of `race` to the take-off.

    The record's last line is written as the flight ends, and the mock flies in real time.
    """
    began = time.time()
    done = hjb_racer("race", *args, "--time-limit", 1, "--json", folder=folder, **variables)
    record = folder / done.json["record"]
    flown_s = parse_record(record, record.read_text()).columns("t")[-1]
    return record.stat().st_mtime - flown_s - began


def main() -> None:
    """Print the tables of times."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_inputs(folder)

        def timed(*args: object) -> float:
            shutil.rmtree(folder / "out", ignore_errors=True)
            (folder / "out.file").unlink(missing_ok=True)
            (folder / "out.png").unlink(missing_ok=True)
            return hjb_racer(*args, folder=folder).wall_s

        print_heading("Command", "Time (s)")
        for label, measure in {
            "`--help`": lambda: timed("--help"),
            "`evaluate --races 1000`": lambda: timed("evaluate", "--races", 1000),
            "`evaluate --policy lookahead --random-tracks 1000`": lambda: timed(
                "evaluate", "--policy", "lookahead", "--random-tracks", 1000
            ),
            "`race`, to take-off": lambda: to_take_off_s(folder),
        }.items():
            print_row(label, f"{statistics.median(measure() for _ in range(3)):.2f}")
        first_s = to_take_off_s(folder, NUMBA_CACHE_DIR=str(folder / "cache"))
        print_row("`race`, to take-off, the first time", f"{first_s:.1f}")

        def python(script: str) -> float:
            return run(OURS, "-c", script, folder=folder).wall_s

        print_heading("Command", "2 gates (s)", "500 gates (s)")
        for label, measure in {
            "`track generate`": lambda n: timed(
                "track", "generate", "--gates", n, "--out", "out.file"
            ),
            "`track import`": lambda n: timed("track", "import", f"{n}.csv", "--out", "out.file"),
            "`track show`": lambda n: timed("track", "show", f"{n}.json", "--out", "out.png"),
            "`race`, to take-off": lambda n: to_take_off_s(folder, "--track", f"{n}.json"),
            "`evaluate`": lambda n: timed("evaluate", "--track", f"{n}.json"),
            "`hjb_racer.evaluate`": lambda n: python(API.format(f"{n}.json")),
            "`gym.make`, 10,000 steps": lambda n: python(GYM.format(f"{n}.json")),
            "`optimum`": lambda n: timed("optimum", "--track", f"{n}.json", "--out", "out"),
            **{
                f"`train {stage} --iterations 2`": lambda n, stage=stage: timed(
                    "train", stage, "--track", f"{n}.json", "--iterations", 2, "--out", "out"
                )
                for stage in ("quick", "lookahead", "pd")
            },
        }.items():
            print_row(label, f"{measure(2):.1f}", f"{measure(500):.1f}")

        laps = sorted(folder.glob("laps/*.csv"))
        long = sorted(folder.glob("long/*"))
        inputs = (
            laps[:1],
            laps,
            [p for p in long if p.suffix == ".csv"],
            [p for p in long if p.suffix != ".csv"],
        )
        print_heading(
            "Command", "One record (s)", "50 records", "A 5-minute record", "A 5-minute log"
        )
        print_row(
            "`report`", *(f"{timed('report', *files, '--out', 'out'):.1f}" for files in inputs)
        )
        videos = [
            f"{timed('report', *files, '--out', 'out', '--video'):.1f}" for files in inputs[::2]
        ]
        print_row("`report --video`", videos[0], "", videos[1], "")
        options = ("--track", "Soccer_Field_Easy", "--iterations", 1, "--out", "out")
        print_row(
            "`adapt --iterations 1`",
            *(f"{timed('adapt', *files, *options):.1f}" for files in inputs[:3]),
            "",
        )
