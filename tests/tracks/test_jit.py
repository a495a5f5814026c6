import os
import shutil
import subprocess
import sys
from pathlib import Path

from tracks import jit


def test_a_cached_kernel_follows_edits_to_the_files_that_it_uses(tmp_path):
    package = tmp_path / "tracks"
    package.mkdir()
    shutil.copy(jit.__file__, package)
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(
        "from tracks.jit import kernel\nfrom tracks.callee import inner\n"
        "@kernel\ndef outer():\n    return inner()\n"
    )

    def answer(factor, constant):
        (package / "constants.py").write_text(f"CONSTANT = {constant}\n")
        (package / "callee.py").write_text(
            "from tracks.jit import inlined\nfrom tracks.constants import CONSTANT\n"
            f"@inlined\ndef inner():\n    return {factor} * CONSTANT\n"
        )
        script = "from tracks.caller import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert answer(2, 5) == ["10", "0"]
    assert answer(2, 5) == ["10", "1"]
    assert answer(3, 5) == ["15", "0"]
    assert answer(3, 7) == ["21", "0"]
    assert len(list(Path(tmp_path / "cache").iterdir())) == 3
