"""Check a request against a handler's signature as rpclib does, and call the handler."""

import inspect
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar, get_type_hints

import msgspec

from offline.mock.left_out import LEFT_OUT
from offline.mock.notes import Topic
from offline.mock.quirks import Quirk
from offline.mock.world import World
from tracks.base.values import describe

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


def serve_without_effect(calls: dict[str, tuple[object, ...]]) -> None:
    """Serve calls by checking their arguments against these types, and doing nothing else."""

    async def ignore(world: World, *args: object) -> None:
        pass

    for name, types in calls.items():
        CALLS[name] = {len(types): _Call(ignore, types)}


async def dispatch(world: World, method: str, args: list[object]) -> tuple[str | None, object]:
    """Answer a request with an error and a result. The errors are rpclib's, word for word."""
    forms = _forms(world, method)
    if not forms:
        _note_refusal(world, method, "unknown", LEFT_OUT.get(method, "the mock has no such call"))
        return (
            f"rpclib: server could not find function '{method}' with argument count {len(args)}.",
            None,
        )
    if len(args) not in forms:
        _note_refusal(world, method, "count", f"it takes {min(forms)} arguments, not {len(args)}")
        counted = (
            f"rpclib: Function '{method}' was called with an invalid number of arguments. "
            f"Expected: {min(forms)}, got: {len(args)}"
        )
        return _thrown(method, args) if world.has(Quirk.OPAQUE_ERRORS) else counted, None
    handler, types = forms[len(args)]
    try:
        values = _converted(args, types)
        world.catch_up()
        return None, await handler(world, *values)
    except Exception as error:  # As in rpclib, no call brings the server down.
        cause = str(error).removesuffix(".")
        # Causes that differ only in their numbers or in a quoted name are of one kind.
        _note_refusal(world, method, re.sub(r"[\d.]+|'.*'", "", cause[:200]), cause)
        detail = f" The exception contained this information: {type(error).__name__}: {cause}."
        return _thrown(method, args) + detail * (not world.has(Quirk.OPAQUE_ERRORS)), None


def _converted(args: list[object], types: tuple[Any, ...]) -> list[object]:
    values: list[object] = []
    try:
        for arg, kind in zip(args, types, strict=True):
            values.append(msgspec.convert(as_text(arg), kind))
    except msgspec.ValidationError as error:
        raise TypeError(f"argument {len(values) + 1} on the wire is wrong: {error}") from error
    return values


def _thrown(method: str, args: list[object]) -> str:
    return f"rpclib: function '{method}' (called with {len(args)} arg(s)) threw an exception."


def _note_refusal(world: World, method: str, kind: str, cause: str) -> None:
    name = method if method in CALLS or method in LEFT_OUT else describe(method)
    world.notes.say(Topic.REFUSAL, f"The mock refused {name}: {cause}.", kind=f"{name} {kind}")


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
