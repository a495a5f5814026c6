"""Fixtures that run the command line and the examples as `python FILE ARGS` does.

They run in the test's own process, since a new one takes seconds to import numba and torch and to
load the kernels. A test that is about start-up, signals or encodings starts a process of its own.
"""

import gc
import io
import logging
import runpy
import sys
import threading
import traceback
import warnings
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from tracks.base.progress import LOGGER

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
HIDDEN_BY_DEFAULT = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


def pytest_collection_finish():
    """Spare the garbage collector the imported libraries, whose every scan stalls a test."""
    gc.freeze()


@pytest.fixture
def hjb_racer(tmp_path):
    """Run the command line in an empty folder."""
    return partial(run_program, tmp_path, ROOT / "cli.py")


@pytest.fixture
def example(tmp_path):
    """Run an example in an empty folder, and return the lines that it prints."""

    def run(name, *args):
        done = run_program(tmp_path, EXAMPLES / name, *args)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def run_program(folder, file, *args):
    """Run a Python file in that folder, and return what `subprocess.run` would."""
    argv = [str(file), *map(str, args)]
    with (
        chdir(folder),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
        own_imports(file.parent, folder),
        own_logger(),
        own_warnings(),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(sys, "argv", argv)
        # pytest would keep the tracebacks of threads and of finalisers from standard error.
        patch.setattr(threading, "excepthook", threading.__excepthook__)
        patch.setattr(sys, "unraisablehook", sys.__unraisablehook__)
        status = exit_status(file)
    return CompletedProcess(argv, status, stdout.getvalue(), stderr.getvalue())


def exit_status(file):
    """Run the file, and end as the interpreter does."""
    try:
        runpy.run_path(str(file), run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return int(stop.code or 0)
        print(stop.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0


@contextmanager
def own_imports(first_on_path, folder):
    """Forget afterwards what was imported from the working folder or from the examples."""
    known = set(sys.modules)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(first_on_path)
        yield
    for name in set(sys.modules) - known:
        file = getattr(sys.modules[name], "__file__", None)
        if file and not {folder, EXAMPLES}.isdisjoint(Path(file).parents):
            del sys.modules[name]


@contextmanager
def own_logger():
    """Give the block our logger as a new process has it."""
    level = LOGGER.level
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LOGGER, "handlers", [])
        patch.setattr(LOGGER, "propagate", False)
        LOGGER.setLevel(logging.NOTSET)
        try:
            yield
        finally:
            LOGGER.setLevel(level)


@contextmanager
def own_warnings():
    """Print warnings on standard error as a new process does, where pytest would collect them."""

    def show(message, category, filename, lineno, file=None, line=None):
        sys.stderr.write(warnings.formatwarning(message, category, filename, lineno, line))

    with warnings.catch_warnings(action="default"), pytest.MonkeyPatch.context() as patch:
        for category in HIDDEN_BY_DEFAULT:
            warnings.simplefilter("ignore", category)
        patch.setattr(warnings, "showwarning", show)
        patch.setattr(warnings, "formatwarning", warnings.formatwarning)  # A program may set it.
        yield
