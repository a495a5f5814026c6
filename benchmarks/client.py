"""One control step of the real client, in real time, against a mock in another process."""

import json
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.processes import OURS, ROOT, print_heading, print_row
from policies.catalog import CAUTIOUS, RACING_LINE, SHIPPED, load_controller
from policies.spline import SPLINES
from racer.adrl.client import Client
from racer.adrl.level import line_up, open_level
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address
from racer.loop import fly
from racer.record import RecordWriter

FLIGHT_S = 8


class TimedLink:
    """Notes the time from a reading to its command, and from the state's arrival to the send."""

    def __init__(self, link: AdrlLink):
        self._link = link
        self._read_at = None
        self.spans_s = []

    def __getattr__(self, name):
        return getattr(self._link, name)

    def wait(self):
        reading = self._link.wait()
        self._read_at = time.perf_counter()
        return reading

    def send(self, commands):
        self._timed(self._link.send, commands)

    def follow(self, routes):
        self._timed(self._link.follow, routes)

    def _timed(self, send, orders):
        computed_at = time.perf_counter()
        send(orders)
        if self._read_at:
            arrived_at = self._link._feed.seen_at
            self.spans_s.append((computed_at - self._read_at, time.perf_counter() - arrived_at))


def main() -> None:
    print_heading("Policy", "Median (ms)", "99 %", "With the wire", "99 %")
    with tempfile.TemporaryDirectory() as folder:
        command = [OURS, ROOT / "cli.py", "sim", "--port", "0", "--logs", folder, "--json"]
        mock = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            address = Address.parse(json.loads(mock.stdout.readline())["address"])
            with closing(Client(address)) as client:
                level = open_level(client, None)
                for name in (RACING_LINE, *SHIPPED, CAUTIOUS, *SPLINES):
                    link = TimedLink(line_up(client, level))
                    with closing(RecordWriter(Path(folder), link.track, name, "")) as record:
                        fly(link, load_controller(name), limit_s=FLIGHT_S, watch=record.add)
                    figures = 1000 * np.percentile(link.spans_s, [50, 99], axis=0).T.ravel()
                    print_row(f"`{name}`", *(f"{figure:.2f}" for figure in figures))
        finally:
            mock.terminate()
