"""Check a request against a handler's signature as rpclib does, and call the handler."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar, get_type_hints

import msgspec

from offline.mock.quirks import Quirk
from offline.mock.world import World

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[object]])


class _Call(NamedTuple):
    handler: Callable[..., Awaitable[object]]
    types: tuple[Any, ...]


CALLS: dict[str, dict[int, _Call]] = {}
"""This holds the handlers by wire name, and then by the number of arguments."""


def rpc(*wire_names: str) -> Callable[[Handler], Handler]:
    """Serve a coroutine whose parameters are the world and then the call's typed arguments."""

    def register(handler: Handler) -> Handler:
        hints = get_type_hints(handler, include_extras=True)
        _, *parameters = inspect.signature(handler).parameters
        for name in wire_names:
            types = tuple(hints[parameter] for parameter in parameters)
            CALLS.setdefault(name, {})[len(types)] = _Call(handler, types)
        return handler

    return register


async def dispatch(world: World, method: str, args: list[object]) -> tuple[str | None, object]:
    """Answer a request with an error and a result. The errors are rpclib's, word for word."""
    forms = _forms(world, method)
    thrown = f"rpclib: function '{method}' (called with {len(args)} arg(s)) threw an exception."
    if not forms:
        return (
            f"rpclib: server could not find function '{method}' with argument count {len(args)}.",
            None,
        )
    if len(args) not in forms:
        counted = (
            f"rpclib: Function '{method}' was called with an invalid number of arguments. "
            f"Expected: {min(forms)}, got: {len(args)}"
        )
        return thrown if world.has(Quirk.OPAQUE_ERRORS) else counted, None
    handler, types = forms[len(args)]
    try:
        values = [
            msgspec.convert(as_text(arg), kind) for arg, kind in zip(args, types, strict=True)
        ]
        world.catch_up()
        return None, await handler(world, *values)
    except Exception as error:  # As in rpclib, no call brings the server down.
        detail = f" The exception contained this information: {type(error).__name__}: {error}."
        return thrown + detail * (not world.has(Quirk.OPAQUE_ERRORS)), None


def _forms(world: World, method: str) -> dict[int, _Call]:
    """Return a call's handlers by their number of arguments. Builds of ADRL differ in some."""
    if method in ("simGetDisqualified", "simGetLastGatePassed") and world.has(Quirk.NO_RACE_STATUS):
        return {}
    if method == "simGetObjectScaleInternal" and world.has(Quirk.NO_INTERNAL_SCALE):
        return {}
    if method == "simGetObjectPose" and world.has(Quirk.ONE_ARGUMENT_POSE):
        return {1: _Call(partial(CALLS[method][2].handler, add_noise=False), (str,))}
    return CALLS.get(method, {})


def as_text(value: Any) -> Any:
    """Decode all bytes in a value, since rpclib takes msgpack's bin wherever it takes str."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        return [as_text(item) for item in value]
    if isinstance(value, dict):
        return {as_text(key): as_text(item) for key, item in value.items()}
    return value
