"""A digest of a source file and of all our files that it imports, however indirectly.

Every command computes these as it starts, so imports are found by pattern, which is many times
quicker than parsing. A pattern may take prose for an import, which costs only a recompilation.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path

SOURCE_ROOT = Path(__file__).parents[__name__.count(".")]
"""This folder holds the top-level packages, however deep in one of them this file lies."""
PACKAGES = ("tracks", "policies", "racer", "offline")

_NAMES = r"[ \t]*(\((?:#.*|[^)])*\)|(?:\\\n|[^\n;#])*)"
_FROM_IMPORT = re.compile(rf"from[ \t\\\n]*(\.*)([\w.]*?)[ \t\\\n]*\bimport\b{_NAMES}")
_IMPORT = re.compile(rf"import(?:_module|__)?\b{_NAMES}")


def source_digest(path: Path) -> str:
    """Return a digest that changes whenever this file does, or one that it depends on."""
    digests = sorted(_read(file)[0] for file in dependencies(path))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def dependencies(path: Path) -> set[Path]:
    """Return the file itself, and every file of `PACKAGES` that its imports lead to."""
    found = {path}
    unread = [path]
    while unread:
        new = _read(unread.pop())[1] - found
        found |= new
        unread += new
    return found


@cache
def _read(path: Path) -> tuple[bytes, frozenset[Path]]:
    """Return the file's own digest, and our files that it imports directly."""
    source = path.read_text(encoding="utf-8")
    is_ours = path.is_relative_to(SOURCE_ROOT)
    package = path.relative_to(SOURCE_ROOT).parent.parts if is_ours else ()
    files = {file for name in _imported_names(source, package) for file in _files_of(name)}
    digest = hashlib.sha256(f"{package}{path.name}{source}".encode()).digest()
    return digest, frozenset(files)


def _imported_names(source: str, package: tuple[str, ...]) -> Iterator[str]:
    for names in _IMPORT.findall(source):
        yield from re.findall(r"[\w.]+", names)
    for dots, module, names in _FROM_IMPORT.findall(source):
        parents = package[: len(package) + 1 - len(dots)] if dots else ()
        base = ".".join(filter(None, [*parents, module]))
        yield base
        yield from (f"{base}.{name}" for name in re.findall(r"\w+", names))


def _files_of(name: str) -> Iterator[Path]:
    """Yield the files that importing a dotted name runs: the module's, and its packages'."""
    parts = name.split(".")
    if parts[0] in PACKAGES:
        for stem in accumulate(parts, lambda parent, part: f"{parent}/{part}"):
            file = _file_at(SOURCE_ROOT, stem)
            if file:
                yield file
                if file.name != "__init__.py":
                    return


@cache
def _file_at(root: Path, stem: str) -> Path | None:
    candidates = (root / stem / "__init__.py", root / f"{stem}.py")
    return next((path for path in candidates if path.is_file()), None)
