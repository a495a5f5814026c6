"""Run the paper's experiments, and write their tables and figures to a folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from matplotlib.figure import Figure

from offline.envs.gate_task import start_region
from offline.hjb.problem import Problem
from offline.hjb.solver import solve
from offline.paper import experiments, figures, tables
from offline.training.options import TrainOptions
from offline.training.run_folder import LOCK_NAME, locked
from offline.training.runner import train
from policies.catalog import load_controller
from policies.controller import Controller
from tracks.base.errors import InputError
from tracks.base.progress import say
from tracks.base.threads import one_thread_by_default
from tracks.base.writing import explaining_write_errors, write_file, writing
from tracks.files import load_track

_POLICIES = ("hjb-rl", "sl", "hjb", "rl")
_PAPER_RATES = {tables.SLOW_RATE: 1e-5, tables.FAST_RATE: 5e-5}
_STARTS = 1000
_RACES = 10
_SIZED_RACES = 200
_ONE_START = np.array([[2.0, -10.0, 1.0, 0.0, 4.0, 0.0]])
_CAPTIONS = {
    "table-1": "Table I: which policy is first through one gate, unaided, from 1000 starts",
    "table-2": "Table II: starts from which each policy passes one gate, unaided",
    "table-3": "Table III: ten Soccer Field races, ours simulated by us without recovery and the "
    "paper's in ADRL. Our times are of the races that passed every gate",
    "gate-sizes": "Soccer_Field_Easy with every width and height drawn from 1.2 to 4 m",
}
_UNFINISHED = "unfinished.txt"
"""It holds the command of a run that has not ended, which may go on in that folder."""


PaperResult = TypedDict(
    "PaperResult",
    {
        "table-1": tables.Table,
        "table-2": tables.Table,
        "table-3": tables.Table,
        "gate-sizes": tables.Table,
        "page": str,
    },
)
"""`reproduce --json` prints the four tables, and the path of the page that shows them."""


def _retrain(folder: Path, seed: int) -> dict[str, str]:
    """Train the paper's policies from nothing, and return their checkpoints' paths by name."""
    options = TrainOptions("hjb-rl", folder, seed, resume=True)
    for stage in ("hjb-rl", "rl"):
        train(replace(options, stage=stage))
    paths = {name: str(folder / f"{name}.npz") for name in _POLICIES}
    for name, rate in _PAPER_RATES.items():
        at_their_rate = replace(
            options, out=folder / f"rate-{rate:g}", init=paths["sl"], learning_rate=rate
        )
        paths[name] = str(train(at_their_rate))
    return paths


def reproduce(out: Path, retrain: bool, seed: int) -> PaperResult:
    """Run the paper's experiments, and write their tables and figures to the empty folder `out`.

    With `retrain` the policies are trained from nothing, and otherwise the shipped ones fly.
    """
    command = f"hjb-racer reproduce --seed {seed}{' --retrain' if retrain else ''}"
    with locked(out), one_thread_by_default():
        _check_free(out, command)
        write_file(out / _UNFINISHED, command, replace=True)
        results = _run_experiments(out, retrain, seed)
        with explaining_write_errors(out):
            (out / _UNFINISHED).unlink()
    return results


def _check_free(out: Path, command: str) -> None:
    """Refuse a folder that holds anything but an unfinished run of this same command."""
    if (out / _UNFINISHED).exists():
        if (begun := (out / _UNFINISHED).read_text("utf-8", "replace")) != command:
            raise InputError(
                f"{out} was begun as `{begun}`. Finish it that way, or give another --out."
            )
    elif any(not path.name.startswith((LOCK_NAME, ".unfinished-")) for path in out.iterdir()):
        raise InputError(f"{out} is not empty. Give another --out.")


def _run_experiments(out: Path, retrain: bool, seed: int) -> PaperResult:
    paths = _retrain(out / "checkpoints", seed) if retrain else {name: name for name in _POLICIES}
    policies = {name: load_controller(path) for name, path in paths.items()}

    say("One gate from 1000 starts")
    starts = experiments.paper_starts(_STARTS, seed)
    times = {name: experiments.through_one_gate(p, starts, seed)[0] for name, p in policies.items()}
    say("Whole races")
    track = load_track()
    entrants = policies | {"spline": load_controller("spline")}
    races = {name: experiments.races(p, [track] * _RACES, seed) for name, p in entrants.items()}
    sized_tracks = experiments.with_random_openings(track, _SIZED_RACES, seed)
    sized = {name: experiments.races(policies[name], sized_tracks, seed) for name in _POLICIES[:3]}
    results: PaperResult = {
        "table-1": tables.wins(times),
        "table-2": tables.passes(times),
        "table-3": tables.whole_races({name: flights.results for name, flights in races.items()}),
        "gate-sizes": tables.whole_races(
            {name: flights.results for name, flights in sized.items()}, beside_paper=False
        ),
        "page": str(out / "results.md"),
    }

    say("Solving for the value function, and drawing")
    pictures = {
        "figure-5": figures.value_function(solve(Problem())),
        **_single_gate_figures(policies, seed),
        "figure-9": figures.best_races(track, races),
        "figure-10": figures.varied_gates(sized_tracks[0], sized["hjb-rl"].paths[:, 0]),
    }
    _write_page(out, results, pictures)
    return results


def _write_page(out: Path, results: Mapping[str, Any], pictures: dict[str, Figure]) -> None:
    """Write each table and picture to a file of its own, and then the page that shows them all."""
    page = "# HJB-RL (Nagami and Schwager, RSS 2021), reproduced\n"
    for name, caption in _CAPTIONS.items():
        tables.write_csv(results[name], out / f"{name}.csv")
        page += f"\n## {caption}\n\n{tables.as_markdown(results[name])}"
    for name, picture in pictures.items():
        with writing(out / f"{name}.png", replace=True) as scratch:
            picture.savefig(scratch, dpi=110)
        page += f"\n![{picture.get_suptitle()}]({name}.png)\n"
    write_file(Path(results["page"]), page, replace=True)


def _single_gate_figures(policies: dict[str, Controller], seed: int) -> dict[str, Figure]:
    regions = []
    rng = np.random.default_rng(seed)
    for low, high in map(start_region, (0.2, 0.5, 1.0)):
        starts = rng.uniform(low, high, (12, 6))
        _, paths = experiments.through_one_gate(policies["hjb-rl"], starts, seed)
        regions.append((low, high, paths))
    flights = {}
    for name, policy in policies.items():
        [time_s], paths = experiments.through_one_gate(policy, _ONE_START, seed)
        flights[name] = (time_s, paths[:, 0])
    return {
        "figure-6": figures.growing_region(regions),
        "figure-7": figures.from_one_start(flights),
    }
