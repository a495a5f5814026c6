"""The connections to ADRL through which one vehicle is raced."""

from contextlib import ExitStack, closing

from racer.adrl.commands import CommandChannel
from racer.adrl.scene import Scene
from racer.adrl.setup import is_controlled
from racer.adrl.status import DISQUALIFIED_CALL, LAST_GATE_CALL, has_call
from racer.adrl.wire import Connection, Endpoint


class Client:
    """It has a socket for each stream of calls, and knows which calls this build lacks.

    The server leaves Nagle's algorithm on, so replies that shared a socket would delay each other.
    """

    def __init__(self, address: Endpoint, vehicle: str = "drone_1") -> None:
        self.vehicle = vehicle
        with ExitStack() as stack:

            def connect() -> Connection:
                return stack.enter_context(closing(Connection(address)))

            self.main = connect()
            self.contacts = connect()
            self.passes = connect()
            self.rulings = connect()
            self.commands = CommandChannel((connect(), connect()), vehicle)
            self.scene = Scene(self.main)
            self.main.call("ping")
            self.found_in_use = is_controlled(self.main, vehicle)
            self.counts_gates = has_call(self.main, LAST_GATE_CALL, vehicle)
            self.disqualifies = has_call(self.main, DISQUALIFIED_CALL, vehicle)
            self._open = stack.pop_all()

    def hand_back(self) -> None:
        """Cancel the running command, and give up API control."""
        self.main.call("cancelLastTask", self.vehicle)
        self.main.call("enableApiControl", False, self.vehicle)

    def close(self) -> None:
        """Close every connection."""
        self._open.close()
