"""The report's table, which gives each flight a number and tells its file from the others."""

from collections.abc import Sequence
from pathlib import Path

from racer.summaries import FlightResult
from racer.wording import report_cells


def table_cells(results: Sequence[FlightResult]) -> list[dict[str, str]]:
    """Return each flight's cells under their headings, for the page and for the terminal."""
    return [
        {"#": str(number), **report_cells(result), "file": file}
        for number, (result, file) in enumerate(zip(results, file_names(results), strict=True), 1)
    ]


def file_names(results: Sequence[FlightResult]) -> list[str]:
    """Return the name of each flight's file, with as many folders as tell it from the others."""
    paths = [Path(result["record"]).absolute().parts for result in results]
    names = []
    for parts in paths:
        depth = 1
        while any(other != parts and other[-depth:] == parts[-depth:] for other in paths):
            depth += 1
        names.append(str(Path(*parts[-depth:])))
    return names
