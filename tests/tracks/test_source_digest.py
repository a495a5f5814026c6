import ast
from pathlib import Path

import pytest

from tracks.base import source_digest
from tracks.base.source_digest import PACKAGES, SOURCE_ROOT, dependencies


@pytest.mark.parametrize(
    "statement",
    [
        "from tracks.deep.target import VALUE",
        "from tracks.deep import target",
        "from tracks.deep import other as o, target as t",
        "from tracks.deep import (\n    other,  # (first)\n    target,\n)",
        "from tracks.deep \\\n    import other, \\\n    target",
        "import tracks.deep.target",
        "import os, tracks.deep.target as t",
        "from . import target",
        "from .target import *",
        "from ..deep.target import VALUE",
        "def late():\n    from tracks.deep import target",
        "import os; import tracks.deep.target",
        "if True: from tracks.deep import target",
        "importlib.import_module('tracks.deep.target')",
    ],
)
def test_every_form_of_import_is_followed_to_its_end(tmp_path, monkeypatch, statement):
    sources = {
        "__init__.py": "",
        "far.py": "import tracks.deep.user",
        "deep/__init__.py": "",
        "deep/user.py": f"import numpy\n{statement}\n",
        "deep/target.py": "from tracks import far",
        "deep/report.py": "from tracks.deep import user",
    }
    (tmp_path / "tracks/deep").mkdir(parents=True)
    for name, source in sources.items():
        (tmp_path / "tracks" / name).write_text(source)
    monkeypatch.setattr(source_digest, "SOURCE_ROOT", tmp_path)
    found = dependencies(tmp_path / "tracks/deep/user.py")
    assert found == {tmp_path / "tracks" / name for name in sources if "report" not in name}


def test_the_patterns_miss_nothing_that_pythons_parser_finds_in_our_source():
    checked = 0
    for path in (path for package in PACKAGES for path in (SOURCE_ROOT / package).rglob("*.py")):
        found = {file.with_suffix("") for file in dependencies(path)}
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in PACKAGES:
                stem = Path(SOURCE_ROOT, *node.module.split("."))
                assert {stem, stem / "__init__"} & found, (path, node.module)
                checked += 1
    assert checked > 100
