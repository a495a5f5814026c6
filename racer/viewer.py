"""`race --view`: the drone's camera in a window.

The window is a process with its own connection, so that the control loop never waits for it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from racer.adrl.wire import Address, Connection, Endpoint

REQUEST = {"camera_name": "fpv_cam", "image_type": 0, "pixels_as_float": False, "compress": True}
_PAUSE_MS = 40


@contextmanager
def viewing(address: Endpoint, vehicle: str) -> Iterator[None]:
    """Show the vehicle's camera in a window for the length of a block."""
    # -P keeps a policies.py in the user's folder from hiding our package.
    command = [sys.executable, "-P", "-m", __name__, str(address), vehicle]
    with subprocess.Popen(
        command, env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    ) as window:
        try:
            yield
        finally:
            window.terminate()


def _show(address: str, vehicle: str) -> None:
    import tkinter as tk

    window = tk.Tk(className="hjb-racer")
    connection = Connection(Address.parse(address))
    label = tk.Label(window)
    label.pack()
    while True:
        [reply] = connection.call("simGetImages", [REQUEST], vehicle, deadline_s=60)
        image = tk.PhotoImage(data=reply["image_data_uint8"]).zoom(2)
        label.configure(image=image)
        window.after(_PAUSE_MS, window.quit)
        window.mainloop()


if __name__ == "__main__":
    try:
        _show(*sys.argv[1:])
    except Exception as error:  # There is no screen, Tk or camera, or the window was closed.
        print(f"Note: the view has closed ({error}). The race goes on.", file=sys.stderr)
