"""Data parallelism under torchrun: each rank flies its share of the drones, and all take the same
step along their mean gradient. Only the first rank touches files, so hosts need share none.

In a plain run there is one rank, and everything here does nothing.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from tracks.base.errors import RacerError

Value = TypeVar("Value")


@contextmanager
def joined() -> Iterator[None]:
    """Connect this process to the other ranks for the length of the block."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    if sys.platform == "linux":
        # On a shared core gloo's polling thread would otherwise pre-empt the one whose lock it
        # needs, and spin for a whole time slice in every exchange.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    distributed.init_process_group("gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def count() -> int:
    """Return the number of ranks."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    """Return this process's rank, counted from zero."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def average(tensor: Tensor) -> Tensor:
    """Replace the tensor, in place, by its mean over the ranks, and return it."""
    if count() > 1:
        distributed.all_reduce(tensor.div_(count()))
    return tensor


def from_first(make: Callable[[], Value]) -> Value:
    """Call `make` on the first rank, and give every rank the result or the error."""
    box: list[Any] = [None]
    try:
        box[0] = make() if rank() == 0 else None
    except RacerError as error:
        box[0] = error
    if count() > 1:
        distributed.broadcast_object_list(box)
    if isinstance(box[0], RacerError):
        raise box[0]
    value: Value = box[0]
    return value


def from_each(value: Value) -> list[Value]:
    """Return every rank's value, in the order of the ranks."""
    values = [value] * count()
    if count() > 1:
        distributed.all_gather_object(values, value)
    return values


def any_of(*flags: bool) -> list[bool]:
    """Return whether each flag is set on any rank, so that all act together by their own clocks."""
    votes = average(torch.tensor(flags, dtype=torch.float32))
    return [vote > 0 for vote in votes.tolist()]
