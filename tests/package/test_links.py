"""test_links.py FOLDER: each relative link of the Markdown there leads to a file and a heading."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page: Path) -> Iterator[tuple[Path, str]]:
    for link in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def main() -> bool:
    root = Path(sys.argv[1]).resolve()
    links = [(page, *link) for page in sorted(root.rglob("*.md")) for link in links_of(page)]
    assert links, "no links there"
    broken = [
        f"{page.relative_to(root)}: broken link to {target}#{anchor}"
        for page, target, anchor in links
        if not (target.is_relative_to(root) and target.exists())
        or (anchor and anchor not in anchors_of(target))
    ]
    print(*broken, sep="\n")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
