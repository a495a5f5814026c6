"""`sim`: serve the mock ADRL until Ctrl-C."""

import json
import sys
import time
from contextlib import suppress
from typing import Any

from hjb_racer.arguments import as_track
from hjb_racer.commands.mock import mock
from hjb_racer.printing import print_line
from tracks.base.progress import say


def serve_mock(track: str, *, as_json: bool, **options: Any) -> None:
    """Serve the mock, say where, and print its notes. The options are those of `mock`."""
    served = as_track(track)
    with mock(served, on_note=say, **options) as running, suppress(KeyboardInterrupt):
        if as_json:
            place = {"address": running.address, "host": running.host, "port": running.port}
            print(json.dumps(place | {"track": served.name}))
        else:
            print_line(f"Mock ADRL serves {served.name} on {running.address}. Ctrl-C stops it.")
        sys.stdout.flush()
        while True:
            time.sleep(1)
