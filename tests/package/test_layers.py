"""Checks that the library's includes form no circle, and that its layers point one way.

A part of a folder is a subfolder, or the files that share a stem, with the subfolder of that name.
In each folder, the includes between its parts must form no circle.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path, PurePath

LAYERS = ["graph", "fuse", "exec", "api"]  # each may include those before it


def includes_under(root: Path) -> Iterator[tuple[PurePath, PurePath]]:
    """Yields each file of the library with each file of the library that it includes."""
    for layer in LAYERS:
        for path in sorted((root / layer).rglob("*.[ch]")):
            for name in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
                if PurePath(name).parts[0] in [*LAYERS, "tests", "examples"]:
                    yield path.relative_to(root), PurePath(name)


def complaints_about(includes: Iterable[tuple[PurePath, PurePath]]) -> Iterator[str]:
    """Yields a text for each include that points up, and for a circle in each folder with one."""
    folders = defaultdict(lambda: defaultdict(dict))
    for user, used in includes:
        here, there = user.with_suffix("").parts, used.with_suffix("").parts
        if there[0] not in LAYERS[: LAYERS.index(here[0]) + 1]:
            yield f"{user} includes {used}, of a later layer"
        for depth, (a, b) in enumerate(zip(here, there, strict=False)):
            if a != b:
                folders[here[:depth]][a].setdefault(b, f"{user} includes {used}")
                break
    for folder, parts in folders.items():
        try:
            graphlib.TopologicalSorter(parts).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            steps = [parts[a][b] for a, b in pairwise(circle)]
            yield "\n  ".join([f"a circle in {'/'.join(folder)}/:", *steps])


def count_complaints(*pairs: tuple[str, str]) -> int:
    return len(list(complaints_about((PurePath(a), PurePath(b)) for a, b in pairs)))


def main() -> bool:
    assert count_complaints(("fuse/a.c", "exec/b.h")) == 1
    assert count_complaints(("fuse/a.c", "fuse/b.h"), ("fuse/b.h", "fuse/a.h")) == 1
    assert count_complaints(("exec/x/a.c", "exec/y/b.h"), ("exec/y/c.c", "exec/x/d.h")) == 1
    assert count_complaints(("exec/x/a.c", "exec/x.h"), ("exec/x.h", "fuse/a.h")) == 0

    includes = list(includes_under(Path(sys.argv[1])))
    assert includes, "no sources there"
    complaints = list(complaints_about(includes))
    print("\n".join(complaints))
    return bool(complaints)


if __name__ == "__main__":
    sys.exit(main())
