"""msgpack-rpc over a plain socket: `[0, id, method, args]` out, `[1, id, error, result]` back."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import urlsplit

import msgpack
import msgspec

from tracks.base.errors import InputError, RacerError

DEFAULT_PORT = 41451
DEADLINE_S = 3.0
REQUEST = 0
REPLY = 1
NOTIFICATION = 2
"""One of these begins every message."""

Result = TypeVar("Result")


class Clock(Protocol):
    """How a client tells wall time and waits. The module `time` is such a clock."""

    def perf_counter(self) -> float:
        """Return the time in seconds."""

    def sleep(self, seconds: float, /) -> None:
        """Wait for so many seconds."""


class Socket(Protocol):
    """These are the methods of a socket that a connection uses."""

    def settimeout(self, seconds: float | None, /) -> None:
        """Set how long `recv` waits."""

    def sendall(self, data: bytes, /) -> None:
        """Send all the bytes."""

    def recv(self, most: int, /) -> bytes:
        """Return some bytes, or none if the other end has closed."""

    def close(self) -> None:
        """Close this end."""


class Endpoint(Protocol):
    """Where a simulator is found: at an `Address`, or in this process, in lockstep."""

    @property
    def clock(self) -> Clock:
        """The clock by which the simulator runs."""

    @property
    def is_real_time(self) -> bool:
        """Whether that clock runs on while the client thinks."""

    def connect(self) -> Socket:
        """Open a new connection, or raise `RacerError`."""


class Address(NamedTuple):
    """A simulator listens at this host and TCP port."""

    host: str
    port: int = DEFAULT_PORT

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Return the address that HOST or HOST:PORT names, or raise `InputError`."""
        try:
            parts = urlsplit(f"//{text}")
            if not parts.hostname or parts.hostname.isdecimal() or parts.path:
                raise ValueError
            return cls(parts.hostname, DEFAULT_PORT if parts.port is None else parts.port)
        except ValueError:
            raise InputError(f"{text!r} is not an address. Give HOST or HOST:PORT.") from None

    @property
    def clock(self) -> Clock:
        """The wall clock."""
        return time

    @property
    def is_real_time(self) -> bool:
        """A simulator at an address waits for nobody."""
        return True

    def connect(self) -> Socket:
        """Open a TCP connection, or raise `RacerError`."""
        try:
            # ADRL listens on IPv4, and Windows takes seconds to give up on a name's IPv6 address.
            host = self.host if ":" in self.host else socket.gethostbyname(self.host)
            opened = socket.create_connection((host, self.port), DEADLINE_S)
        except (OSError, UnicodeError) as error:
            raise RacerError(
                f"No simulator at {self} ({getattr(error, 'strerror', None) or error}). "
                "Start ADRL there, or leave out --sim to race on the mock."
            ) from error
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return opened

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class RefusedError(RacerError):
    """The server answered a call with an error. The connection stays usable."""


class Connection:
    """This is one connection to a simulator. Replies come in any order, and every wait ends."""

    def __init__(self, address: Endpoint) -> None:
        self.address = address
        self.clock = address.clock
        self._socket = address.connect()
        self._packer = msgpack.Packer(default=msgspec.to_builtins)
        self._unpacker = msgpack.Unpacker()
        self._last_id = 0
        self.unanswered: dict[int, str] = {}
        """This holds the method of each request that is still out, by id."""

    def close(self) -> None:
        """Close the socket, without waiting for replies."""
        self._socket.close()

    def send(self, method: str, *args: object) -> int:
        """Make a request, and return its id without waiting."""
        self._last_id = (self._last_id + 1) % 2**32
        self.unanswered[self._last_id] = method
        with self._explaining_failure():
            self._socket.settimeout(DEADLINE_S)
            self._socket.sendall(self._packer.pack([REQUEST, self._last_id, method, args]))
        return self._last_id

    def receive(self, wait_s: float = 0.0) -> dict[int, Any]:
        """Wait up to `wait_s` for data, and return the results that have come, by request id."""
        with self._explaining_failure():
            self._socket.settimeout(max(wait_s, 0.0))
            try:
                data = self._socket.recv(1 << 18)
            except (TimeoutError, BlockingIOError):
                return {}
            if not data:
                raise ConnectionError("it closed the connection")
            self._unpacker.feed(data)
            results = {}
            for _, request_id, error, result in self._unpacker:
                method = self.unanswered.pop(request_id)
                if error is not None:
                    raise RefusedError(f"The simulator refused {method}: {error}")
                results[request_id] = result
        return results

    def call(self, method: str, *args: object, deadline_s: float = DEADLINE_S) -> Any:
        """Make a request, and return its result. Other replies that come first are dropped."""
        request_id = self.send(method, *args)
        deadline = self.clock.perf_counter() + deadline_s
        while (left := deadline - self.clock.perf_counter()) > 0:
            if request_id in (results := self.receive(left)):
                return results[request_id]
        raise RacerError(f"The simulator did not answer {method} in {deadline_s:g} s. Restart it.")

    def drain(self) -> None:
        """Wait for the replies that are still out, and drop them."""
        deadline = self.clock.perf_counter() + DEADLINE_S
        while self.unanswered and (left := deadline - self.clock.perf_counter()) > 0:
            self.receive(left)

    def get(self, kind: type[Result], method: str, *args: object) -> Result:
        """Make a request, and return its result, checked to be of this kind."""
        return as_type(self.call(method, *args), kind)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RacerError(
                f"Lost the simulator at {self.address}: {error.strerror or error}. Restart it."
            ) from error
        except (ValueError, TypeError, KeyError, msgpack.UnpackException) as error:
            raise RacerError(
                f"The server at {self.address} does not speak msgpack-rpc. Check the port."
            ) from error


def as_type(result: object, kind: type[Result]) -> Result:
    """Convert a call's result to the type that ADRL answers with, or raise `RacerError`."""
    try:
        return msgspec.convert(result, kind)
    except msgspec.ValidationError as error:
        raise RacerError(f"The simulator's reply is not ADRL's: {error}. Check --sim.") from error
