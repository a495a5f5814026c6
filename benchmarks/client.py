"""One control step of the real client, in real time, against a mock in another process."""

import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.processes import OURS, ROOT, print_heading, print_row
from policies.catalog import CAUTIOUS, SHIPPED, load_controller
from policies.spline import SPLINES
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address
from racer.loop import fly
from racer.record import RecordWriter

FLIGHT_S = 8


class TimedLink(AdrlLink):
    """Notes the time from a reading to its command, and from the state's arrival to the send."""

    def __init__(self, address: Address):
        super().__init__(address)
        self.arrived_at, self.spans_s, next_state = None, [], self.feed.next

        def timed():
            state, self.arrived_at = next_state(), time.perf_counter()
            return state

        self.feed.next = timed

    def wait(self):
        reading, self.read_at = super().wait(), time.perf_counter()
        return reading

    def send(self, commands):
        computed_at = time.perf_counter()
        super().send(commands)
        if self.arrived_at:
            self.spans_s.append((computed_at - self.read_at, time.perf_counter() - self.arrived_at))


def main() -> None:
    print_heading("Policy", "Median (ms)", "99 %", "With the wire", "99 %")
    with tempfile.TemporaryDirectory() as folder:
        command = [OURS, ROOT / "cli.py", "sim", "--port", "0", "--logs", folder]
        mock = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            address = Address.parse(mock.stdout.readline().split(" on ")[1].split(". ")[0])
            with closing(TimedLink(address)) as link:
                link.survey(None)
                for name in (*SHIPPED, CAUTIOUS, *SPLINES):
                    link.for_splines, link.arrived_at, link.spans_s = name in SPLINES, None, []
                    with closing(RecordWriter(Path(folder), link.prepare(), name, "")) as record:
                        fly(link, load_controller(name), limit_s=FLIGHT_S, watch=record.add)
                    figures = 1000 * np.percentile(link.spans_s, [50, 99], axis=0).T.ravel()
                    print_row(f"`{name}`", *(f"{figure:.2f}" for figure in figures))
        finally:
            mock.terminate()
