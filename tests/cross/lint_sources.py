"""lint_sources.py HOST_BUILD CROSS_BUILD host|cross SOURCE...

Prints the sources that clang-tidy should see in one of the two builds. The host takes all but those
that only the cross build has. The cross build takes those, and as few others as will show it each
file whose text depends on the processor.

clang-tidy analyses a source once for each target that compiles it. So this also writes the build's
commands to its folder `distinct`, without those that repeat a source with the same macros.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

DEPENDS_ON_PROCESSOR = re.compile(r"^\s*#\s*(el)?if.*(__aarch64__|__ARM_|__x86_64__|NEON)", re.M)


def commands_in(build: Path) -> list[dict[str, str]]:
    return json.loads((build / "compile_commands.json").read_text())


def compiled_in(build: Path) -> set[Path]:
    return {Path(command["file"]).resolve() for command in commands_in(build)}


def write_distinct(build: Path) -> None:
    macros = re.compile(r" -(?:D(?!\w+_EXPORTS)|march=|fopenmp)\S*")
    distinct = {(c["file"], *macros.findall(c["command"])): c for c in commands_in(build)}
    (build / "distinct").mkdir(exist_ok=True)
    (build / "distinct/compile_commands.json").write_text(json.dumps(list(distinct.values())))


def inputs_in(build: Path) -> dict[Path, set[Path]]:
    """For each compiled source, the project's files that the compiler read."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs: dict[Path, set[Path]] = {}
    for record in listing.split("\n\n"):
        names = [line.strip() for line in record.splitlines()[1:]]
        files = [(build / name).resolve() for name in names if not name.startswith("/usr/")]
        if files:
            inputs.setdefault(files[0], set()).update(files)
    return inputs


def covering(sources: list[Path], inputs: dict[Path, set[Path]]) -> set[Path]:
    files = set().union(*(inputs.get(source, ()) for source in sources))
    unseen = {file for file in files if DEPENDS_ON_PROCESSOR.search(file.read_text())}
    chosen = set()
    while unseen:
        best = max(sources, key=lambda source: len(unseen & inputs.get(source, set())))
        chosen.add(best)
        unseen -= inputs[best]
    return chosen


def main() -> None:
    host, cross, side, *names = sys.argv[1:]
    sources = [Path(name).resolve() for name in names]
    write_distinct(Path(host if side == "host" else cross))
    in_cross = compiled_in(Path(cross))
    cross_only = in_cross - compiled_in(Path(host))
    if side == "host":
        chosen = set(sources) - cross_only
    else:
        shared = [source for source in sources if source in in_cross]
        chosen = cross_only | covering(shared, inputs_in(Path(cross)))
    print(*(f"{source}\n" for source in sources if source in chosen), sep="", end="")


if __name__ == "__main__":
    main()
