"""One control step of the real client, in real time, against a mock in another process."""

import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.processes import OURS, ROOT, print_heading, print_row
from policies.catalog import CAUTIOUS, SHIPPED, load_policy
from policies.spline import SPLINES
from racer.adrl.link import AdrlLink
from racer.adrl.wire import Address
from racer.loop import fly
from racer.record import RecordWriter

FLIGHT_S = 8


class TimedLink(AdrlLink):
    """Notes the client's time between one state's arrival and its command's departure."""

    arrived_at, spans_s = None, ()

    def step(self, commands):
        if self.arrived_at:
            self.spans_s.append(time.perf_counter() - self.arrived_at)
        reading = super().step(commands)
        self.arrived_at = time.perf_counter()
        return reading


def main() -> None:
    print_heading("Policy", "Median (ms)", "99th percentile (ms)")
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
                        fly(link, load_policy(name), limit_s=FLIGHT_S, watch=record.add)
                    median, high = 1000 * np.percentile(link.spans_s, [50, 99])
                    print_row(f"`{name}`", f"{median:.2f}", f"{high:.2f}")
        finally:
            mock.terminate()
