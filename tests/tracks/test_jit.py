import errno
import os
import shutil
import subprocess
import sys

import pytest

from tracks.base import kernel_cache
from tracks.base.jit import kernel
from tracks.base.source_digest import SOURCE_ROOT
from tracks.base.vectors import limit, vec


def test_a_cached_kernel_follows_edits_to_the_files_that_it_uses_and_no_others(tmp_path):
    package = tmp_path / "tracks"
    shutil.copytree(SOURCE_ROOT / "tracks", package, ignore=shutil.ignore_patterns("__pycache__"))
    jit = kernel.__module__
    sources = {
        "caller": f"from {jit} import kernel\nfrom tracks.callee import inner\n"
        "@kernel\ndef outer():\n    return inner()\n",
        "callee": f"from {jit} import inlined\nfrom tracks import near\n"
        "@inlined\ndef inner():\n    return 2 * near.CONSTANT\n",
        "near": "from .far import CONSTANT\n",
        "far": "CONSTANT = 5\n",
    }

    def answer_and_hits(**edits):
        for name, source in edits.items():
            (package / f"{name}.py").write_text(source)
        script = "from tracks.caller import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert answer_and_hits(**sources) == ["10", "0"]
    assert answer_and_hits(report="import tracks.caller\n") == ["10", "1"]
    assert answer_and_hits(far="CONSTANT = 7\n") == ["14", "0"]


def double(number):
    return 2 * number


def fresh_call(number=21):
    """Return the answer, and whether the code came from disk, as a new process would have it."""
    compiled = kernel(double)
    return compiled(number), bool(compiled.stats.cache_hits)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "CACHE_FOLDER", tmp_path / "cache")
    kernel_cache._note_uncached.cache_clear()
    return tmp_path / "cache"


def test_each_signature_has_its_own_code(folder):
    answers = [fresh_call(number) for number in (21, 0.25, 21, 0.25)]
    assert answers == [(42, False), (0.5, False), (42, True), (0.5, True)]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda code: code[:-100], lambda code: code[:500] + bytes(500) + code[1000:]],
    ids=["empty", "cut", "zeroed"],
)
def test_a_damaged_file_heals(folder, damage):
    fresh_call()
    [file] = folder.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [fresh_call(), fresh_call()] == [(42, False), (42, True)]


def test_a_folder_that_cannot_be_made_costs_one_note(folder):
    folder.touch()
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR") as notes:
        answers = [fresh_call(), fresh_call()]
    assert answers == [(42, False)] * 2
    assert len(notes) == 1


def test_a_full_disk_leaves_no_file_and_harms_no_later_run(folder, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR"):
            assert fresh_call() == (42, False)
    assert not [path for path in folder.rglob("*") if path.is_file()]
    assert [fresh_call(), fresh_call()] == [(42, False), (42, True)]


def test_a_user_without_a_home_caches_nothing_in_the_working_folder(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr("os.path.expanduser", lambda path: path)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(kernel_cache, "CACHE_FOLDER", kernel_cache._cache_folder())
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR"):
        assert fresh_call() == (42, False)
    assert not list(tmp_path.iterdir())


def test_no_vector_limited_to_no_length_is_no_vector():
    assert limit(vec(0, 0, 0), 0) == (0, 0, 0)
    assert limit(vec(3, 4, 0), 0) == (0, 0, 0)
