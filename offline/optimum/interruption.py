"""Ctrl-C around CasADi, which would turn a `KeyboardInterrupt` into a failure to converge."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferring_ctrl_c() -> Iterator[Callable[[], None]]:
    """Hold Ctrl-C back until the block ends, or until it calls the yielded `check`.

    Once Ctrl-C has been pressed, every call of `check` raises `KeyboardInterrupt`, so one that
    CasADi swallows is not lost.
    """
    pressed = threading.Event()

    def check() -> None:
        if pressed.is_set():
            raise KeyboardInterrupt

    # Only the main thread gets signals, and a caller's own handler is not ours to replace.
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield check
        return
    signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield check
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        check()
