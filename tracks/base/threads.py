"""The number of threads that torch and BLAS use.

Their threads spin while they wait for each other, which on a busy machine takes the very time that
the awaited thread needs. Threads that sleep instead are slower than one, as our steps are so small.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_thread_by_default() -> Iterator[None]:
    """Keep the libraries that are loaded by now to one thread, unless `OMP_NUM_THREADS` is set."""
    with ExitStack() as stack:
        if not os.environ.get("OMP_NUM_THREADS"):
            if torch := sys.modules.get("torch"):  # Not every stage needs it installed.
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            stack.enter_context(threadpool_limits(1, "blas"))
        yield
