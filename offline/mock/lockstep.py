"""The mock in the client's own thread, on a clock that moves only while the client waits.

The client and the server are those of a race in real time, and msgpack's bytes pass between them.
Only the sockets and the wall clock are stood in for. So nothing depends on how fast the machine
is, and the quirks and a slow network's delays show as they would in real time.
"""

import asyncio
import selectors
from collections.abc import Callable, Coroutine
from typing import Any, cast

from offline.mock.server import Server
from offline.mock.world import World
from policies.firmware import TICK_S
from tracks.base.errors import RacerError


class _Selector(selectors.SelectSelector):
    """Where an event loop would sleep, this moves the time on instead."""

    def __init__(self, pass_time: Callable[[float], None]) -> None:
        super().__init__()
        self._pass_time = pass_time

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout:
            self._pass_time(timeout)
        return []


class _Loop(asyncio.SelectorEventLoop):
    """An event loop whose time is the world's stand-in for wall time, and which has no threads."""

    def __init__(self, world: World) -> None:
        super().__init__(_Selector(self._pass_time))
        self._world = world

    def time(self) -> float:
        return self._world.clock.wall_s()

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        done = self.create_future()
        done.set_result(func(*args))
        return done

    def _pass_time(self, seconds: float) -> None:
        self._world.clock.pass_time(seconds)
        self._world.catch_up()


class Lockstep:
    """A mock that a client takes in place of an address. It is also that client's clock."""

    is_real_time = False

    def __init__(self, world: World) -> None:
        """The world must have the option `lockstep`."""
        self.clock = self
        self._world = world
        self._loop = _Loop(world)
        self._server = Server(world)
        self._tasks: list[asyncio.Task[None]] = []

    def __str__(self) -> str:
        return "the mock in lockstep"

    def connect(self) -> "_Pipe":
        """Return the client's end of a new connection."""
        if self._loop.is_closed():
            raise RacerError("The mock has stopped. Use it inside its `with` block.")
        pipe = _Pipe(asyncio.StreamReader(loop=self._loop), self._wait)
        self.start(self._server.serve(pipe.requests, cast(asyncio.StreamWriter, pipe.replies)))
        return pipe

    def start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        """Have a coroutine run beside the server whenever the client waits, on the same clock."""
        self._tasks.append(self._loop.create_task(coroutine))

    def perf_counter(self) -> float:
        """Return the seconds that stand for wall time."""
        return self._loop.time()

    def sleep(self, seconds: float, /) -> None:
        """Let the mock run for so many seconds."""
        self._run(asyncio.sleep(seconds))

    def close(self) -> None:
        """End every call that is unfinished, and close the logs."""
        self._run(_cancel_others())
        self._loop.close()
        self._world.close()

    def _wait(self, replies: "_Replies", timeout_s: float) -> None:
        self._run(replies.wait(timeout_s))

    def _run(self, coroutine: Coroutine[Any, Any, None]) -> None:
        # A notebook has a loop of its own running, which would forbid ours to run.
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            self._loop.run_until_complete(coroutine)
        finally:
            asyncio._set_running_loop(outer)


async def _cancel_others() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


class _Replies:
    """The server's end of a connection, with the methods of a `StreamWriter` that it uses."""

    def __init__(self) -> None:
        self.unread = bytearray()
        self._is_closed = False
        self._arrival: asyncio.Future[None] | None = None

    def write(self, data: bytes) -> None:
        self.unread += data
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    async def drain(self) -> None:
        """Nothing is ever held up."""

    def is_closing(self) -> bool:
        return self._is_closed

    def close(self) -> None:
        self._is_closed = True

    async def wait(self, timeout_s: float) -> None:
        """Return when there are bytes to read, or after the timeout, a tick at a time."""
        loop = asyncio.get_running_loop()
        deadline_s = loop.time() + timeout_s
        self._arrival = loop.create_future()
        while not (self.unread or self._is_closed) and loop.time() < deadline_s:
            await asyncio.wait([self._arrival], timeout=TICK_S)


class _Pipe:
    """The client's end of a connection, with the methods of a socket that it uses."""

    def __init__(
        self, requests: asyncio.StreamReader, wait: Callable[[_Replies, float], None]
    ) -> None:
        self.requests = requests
        self.replies = _Replies()
        self._wait = wait
        self._timeout_s = 0.0

    def settimeout(self, seconds: float | None, /) -> None:
        self._timeout_s = seconds or 0.0

    def sendall(self, data: bytes, /) -> None:
        self.requests.feed_data(data)

    def recv(self, most: int, /) -> bytes:
        unread = self.replies.unread
        if self._timeout_s and not unread:
            self._wait(self.replies, self._timeout_s)
        if not (unread or self.replies.is_closing()):
            raise TimeoutError
        data = bytes(unread[:most])
        del unread[:most]
        return data

    def close(self) -> None:
        if not self.replies.is_closing():
            self.requests.feed_eof()
