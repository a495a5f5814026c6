"""The mock's sockets. One event loop runs the clock and every request, so nothing needs a lock."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import msgpack
import msgspec

from offline.mock import (  # noqa: F401
    camera_calls,
    display_calls,
    gain_calls,
    motion_calls,
    object_calls,
    path_calls,
    ranging_calls,
    scene_calls,
    sensor_calls,
    spline_calls,
    vehicle_calls,
)
from offline.mock.dispatch import as_text, dispatch
from offline.mock.earth import GeoReply
from offline.mock.notes import Topic
from offline.mock.quirks import Quirk
from offline.mock.world import World
from offline.sim.slow_link import STALL_EVERY_S
from racer.adrl.wire import NOTIFICATION, REPLY, REQUEST, Address
from tracks.base.errors import RacerError

LOOPBACK = Address("127.0.0.1", 0)
"""Port 0 is any free one."""
MAX_REQUEST_BYTES = 1 << 20
_SPARE_WORKERS = 4
"""As in ADRL, this many unfinished calls, and one for each vehicle, stall all the others."""
_MAX_BACKLOG = 1000
"""A connection that has this many unanswered requests is not read until it has fewer."""
_MAX_UNREAD_BYTES = 1 << 28
"""A client that leaves this much of its replies unread is cut off."""
_CLOCK_PERIOD_S = 0.003
_HANGING_S = 5.0


class Server:
    """A server answers the requests of any number of connections about one world."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._workers = asyncio.Semaphore(len(world.vehicles) + _SPARE_WORKERS)
        self._packer = msgpack.Packer(default=msgspec.to_builtins, use_single_float=True)
        self._double_packer = msgpack.Packer(default=msgspec.to_builtins)
        self._transports: set[asyncio.WriteTransport] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, listener: socket.socket, stop: threading.Event) -> None:
        """Accept clients and keep the world's clock running, until `stop` is set."""
        server = await asyncio.start_server(self._serve_socket, sock=listener)
        while not stop.is_set():
            self._world.catch_up()
            for transport in self._transports:
                if transport.get_write_buffer_size() > _MAX_UNREAD_BYTES:
                    transport.abort()
            await asyncio.sleep(_CLOCK_PERIOD_S)
        server.close()
        self._world.close()

    async def _serve_socket(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        # ADRL leaves Nagle's algorithm on, and a client has to cope with it.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 0)
        self._transports.add(writer.transport)
        await self.serve(reader, writer)
        self._transports.remove(writer.transport)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Answer a client. Anything that is not a request ends this connection, and no other."""
        unpacker = msgpack.Unpacker(max_buffer_size=MAX_REQUEST_BYTES)
        backlog = asyncio.Semaphore(_MAX_BACKLOG)
        inbound = asyncio.Lock()
        outbound = asyncio.Lock()
        received = 0
        parsed = 0
        try:
            while data := await reader.read(1 << 16):
                unpacker.feed(data)
                received += len(data)
                for message in unpacker:
                    request = _parse(message)
                    parsed = unpacker.tell()
                    await backlog.acquire()
                    task = asyncio.create_task(self._answer(writer, inbound, outbound, *request))
                    self._tasks.add(task)
                    task.add_done_callback(self._tasks.discard)
                    task.add_done_callback(lambda _: backlog.release())
                if received - parsed > MAX_REQUEST_BYTES:
                    raise msgpack.BufferFull
                await writer.drain()
        except (ValueError, msgpack.UnpackException):
            self._world.notes.say(
                Topic.REFUSAL,
                "The mock closed a connection whose input was not a request, or was over 1 MiB.",
            )
        except (OSError, asyncio.CancelledError):
            pass  # The client has gone, or the mock is stopping.
        writer.close()

    async def _answer(
        self,
        writer: asyncio.StreamWriter,
        inbound: asyncio.Lock,
        outbound: asyncio.Lock,
        request_id: int | None,
        method: str,
        args: list[object],
    ) -> None:
        await self._cross_network(inbound)
        with self._noting_a_hang():
            async with self._workers:
                error, result = await dispatch(self._world, method, args)
        if self._world.has(Quirk.OUT_OF_ORDER) and self._world.rng.random() < 0.3:
            await asyncio.sleep(0.03 if method.startswith("move") else 0.002)
        await self._cross_network(outbound)
        if request_id is not None and not writer.is_closing():
            packer = self._double_packer if isinstance(result, GeoReply) else self._packer
            writer.write(packer.pack([REPLY, request_id, error, result]))

    @contextmanager
    def _noting_a_hang(self) -> Iterator[None]:
        """Say why a call hangs, if it comes while the mock is stalled or paused and waits long."""
        if not (self._workers.locked() or self._world.clock.paused):
            yield
            return
        timer = asyncio.get_running_loop().call_later(_HANGING_S, self._note_hang)
        try:
            yield
        finally:
            timer.cancel()

    def _note_hang(self) -> None:
        notes = self._world.notes
        if self._world.clock.paused:
            notes.say(Topic.NO_MOTION, "A call is waiting while the mock is paused. See simPause.")
        elif self._workers.locked():
            notes.say(Topic.NO_MOTION, "As in ADRL, unfinished calls are stalling all the others.")

    async def _cross_network(self, lane: asyncio.Lock) -> None:
        """Wait for half of the round trip. The lock keeps one connection's messages in order."""
        if latency := self._world.options.latency:
            speed = self._world.options.clock_speed
            wall_s = self._world.clock.wall_s
            due_s = wall_s() * speed + latency.delays_s(self._world.rng, 1)[0] / 2
            due_s += max(latency.stall_ms / 1000 - due_s % STALL_EVERY_S, 0)
            async with lane:
                await asyncio.sleep(due_s / speed - wall_s())


def _parse(message: object) -> tuple[int | None, str, list[object]]:
    match message:
        case [kind, int(request_id), str(method) | bytes(method), list(args)] if kind == REQUEST:
            return request_id, as_text(method), args
        case [kind, str(method) | bytes(method), list(args)] if kind == NOTIFICATION:
            return None, as_text(method), args
    raise ValueError("not a request")


@contextmanager
def serving(world: World, address: Address = LOOPBACK) -> Iterator[Address]:
    """Serve the world from a thread, and yield the address that it listens on."""
    try:
        listener = socket.create_server(address)
    except OSError as error:
        raise RacerError(
            f"Cannot listen on {address}: {error.strerror}. Give another --port or --host."
        ) from error
    stop = threading.Event()
    thread = threading.Thread(target=lambda: asyncio.run(Server(world).run(listener, stop)))
    thread.start()
    try:
        yield Address(address.host, listener.getsockname()[1])
    finally:
        stop.set()
        thread.join()
