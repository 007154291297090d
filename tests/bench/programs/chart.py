"""Redraws docs/speed.svg, and the tables of the manual, from the rows in docs/measured/."""

from __future__ import annotations

import argparse
import json
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from catalog import is_natural
from measure import Row
from race import enter_environment, install

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MATPLOTLIB = "matplotlib==3.11.2"
ROOT = Path(__file__).resolve().parents[3]

# The background is transparent, so each colour has a contrast of 3.5 or more on white and on black.
INK, FASTER, SLOWER = "#767c85", "#2f81d6", "#d9600f"

CAPTION = "Ingot's speed-up over the specialist library, on a log scale. Losses are orange."

# Rows without a title are left out. Those with a dot are in the tables, but in no mean or chart.
TITLES = {
    "nv12": "NV12 to RGB",
    "demosaic": "Demosaic",
    "gauss5": "Gaussian blur, 5x5",
    "pyrdown": "Pyramid down",
    "resize": "Bilinear resize",
    "box15": "Box blur, 15x15",
    "median3": "Median, 3x3",
    "median5": "Median, 5x5",
    "dilate7": "Dilation, 7x7",
    "otsu": "Otsu threshold",
    "blend": "Alpha blend",
    "warp": "Affine warp",
    "stereo": "Stereo matching",
    "motion": "Motion search",
    "dct": "DCT, 8x8",
    "unsharp": "Unsharp mask",
    "harris": "Harris corners",
    "rotate90": "Rotation by 90°",
    "filter5": "General filter, 5x5",
    "open5": "Opening, 5x5",
    "adaptive31": "Adaptive threshold",
    "hsv": "RGB to HSV",
    "equalize": "Equalisation",
    "pyrup": "Pyramid up",
    "area2": "Area resize",
    "gradient": "Gradient magnitude",
    "remap": "Remap",
    "q1": "TPC-H Q1",
    "q6": "TPC-H Q6",
    "q14": "TPC-H Q14",
    "q3": "TPC-H Q3",
    "join": "Join",
    "groupby": "Group by",
    "filter": "Filter",
    "sort": "Order by",
    "distinct": "Distinct",
    "join.find": "Join, with `ig_find`",
    "groupby.inverse": "Group by, with `ig_unique_with_inverse`",
    "sort.lexsort": "Order by, with `ig_lexsort`",
    "resnet18": "ResNet-18",
    "mobilenet_v2": "MobileNetV2",
    "minilm": "MiniLM",
    "q8_prompt": "Prompt, Q8_0",
    "q8_generate": "Generation, Q8_0",
    "q4_prompt": "Prompt, Q4_0",
    "q4_generate": "Generation, Q4_0",
    "q8_prompt.tuned": "Prompt, Q8_0, tuned",
    "q8_generate.tuned": "Generation, Q8_0, tuned",
    "q4_prompt.tuned": "Prompt, Q4_0, tuned",
    "q4_generate.tuned": "Generation, Q4_0, tuned",
    "f16": "F16",
    "q8_0": "Q8_0",
    "q4_0": "Q4_0",
    "q4_k": "Q4_K_M, mostly Q5_0",
    "q6_k": "Q6_K, mostly Q8_0",
    "q4_k_wide": "Q4_K throughout",
    "q6_k_wide": "Q6_K throughout",
}


@dataclass(frozen=True)
class Group:
    """A panel of the chart, and a table of docs/performance.md."""

    title: str
    peers: str
    suites: tuple[str, ...]
    column: int


GROUPS = {
    "images": Group("Image pipelines", "OpenCV or Halide", ("images",), 0),
    "filters": Group("Image filters", "OpenCV", ("filters",), 1),
    "queries": Group("Queries", "DuckDB or Polars", ("columns",), 1),
    "networks": Group("Int8 networks", "ONNX Runtime", ("cnn", "mobilenet", "bert"), 2),
    "llm": Group("Language model", "llama.cpp", ("llm",), 2),
    "gguf": Group("Text from a GGUF file", "llama.cpp", ("gguf",), 2),
}


def load(folder: Path) -> dict[Group, list[Row]]:
    """Each group's rows, in the order of TITLES."""
    found: dict[str, Row] = {}
    for path in sorted(folder.glob("*.jsonl")):
        for line in path.read_text().splitlines():
            row = Row(**json.loads(line))
            if row.wrong or row.peer_failed or not row.peers_us:
                sys.exit(f"chart: {row.name} in {path} is wrong, or has no peer; measure it again")
            if found.setdefault(row.name, row) is not row:
                sys.exit(f"chart: {row.name} in {path} was measured twice; keep one")
    if missing := [name for name in TITLES if name not in found]:
        sys.exit(f"chart: {folder} has no row for {', '.join(missing)}")
    if untitled := [name for name in found if is_natural(name) and name not in TITLES]:
        sys.exit(f"chart: give a title to {', '.join(untitled)} in {__file__}")
    return {
        group: [found[name] for name in TITLES if found[name].suite in group.suites]
        for group in GROUPS.values()
    }


def speed_up(row: Row) -> float:
    return row.peer_us / row.us


def ranked(rows: list[Row]) -> list[Row]:
    """The rows that count, best first."""
    return sorted((row for row in rows if is_natural(row.name)), key=speed_up, reverse=True)


def mean(rows: list[Row]) -> float:
    return statistics.geometric_mean(map(speed_up, ranked(rows)))


def times(ratio: float) -> str:
    """With enough digits to tell a narrow loss from a narrow win."""
    return f"{ratio:.2f}x" if ratio < 1.1 else f"{ratio:.1f}x"


def draw_panel(axes: Axes, group: Group, rows: list[Row], span: tuple[float, float]) -> None:
    """Bars that start at 1 on a logarithmic axis, so that a loss is as long as the same gain."""
    ratios = [speed_up(row) for row in rows]
    colours = [FASTER if ratio >= 1 else SLOWER for ratio in ratios]
    axes.barh([TITLES[row.name] for row in rows], [r - 1 for r in ratios], 0.68, 1, color=colours)
    for place, (ratio, colour) in enumerate(zip(ratios, colours, strict=True)):
        axes.text(max(ratio, 1) * 1.08, place, times(ratio), color=colour, va="center_baseline")
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set(xscale="log", xlim=span, ylim=(len(rows) - 0.4, -0.6), frame_on=False)
    axes.xaxis.set_visible(False)
    axes.tick_params(length=0)
    title = f"{group.title}: {times(mean(rows))}\nbeside {group.peers}"
    axes.set_title(title, x=0.1, fontweight="bold", fontsize=10)


def draw(results: dict[Group, list[Row]], path: Path) -> None:
    import matplotlib.pyplot as plt

    # A fixed salt and no date make the file depend on the rows alone.
    plt.rcParams |= {"font.size": 9.5, "text.color": INK, "ytick.color": INK, "svg.hashsalt": ""}
    panels = {group: ranked(rows) for group, rows in results.items()}
    ratios = [speed_up(row) for rows in panels.values() for row in rows]
    span = min(1, *ratios) / 1.05, max(ratios) * 2.4
    figure = plt.figure(figsize=(10, 6))
    for index, column in enumerate(figure.subfigures(1, 3)):
        groups = [group for group in panels if group.column == index]
        heights = [len(panels[group]) for group in groups]
        # Equal margins give every column the same scale.
        margins = {"left": 0.47, "right": 1, "top": 0.86, "bottom": 0.01}
        layout = margins | {"height_ratios": heights, "hspace": 0.14 * len(groups)}
        grid = column.subplots(len(groups), squeeze=False, gridspec_kw=layout)
        for group, axes in zip(groups, grid.flat, strict=True):
            draw_panel(axes, group, panels[group], span)
    figure.suptitle(CAPTION, y=0.99, fontsize=11)
    figure.savefig(path, transparent=True, metadata={"Date": None})


def table(rows: list[Row]) -> list[str]:
    lines = [
        "| program | row | Ingot, µs | first call, µs | best peer | speed-up |",
        "| --- | --- | --: | --: | --- | --: |",
    ]
    for row in rows:
        ours = f"{TITLES[row.name]} | `{row.name}` | {row.us:,.0f} | {row.first_us:,.0f}"
        lines.append(f"| {ours} | {row.peer.partition(',')[0]} | {speed_up(row):.2f} |")
    lines.insert(2 + len(ranked(rows)), f"| **Mean** | | | | | **{mean(rows):.2f}** |")
    return lines


def summary(results: dict[Group, list[Row]]) -> list[str]:
    lines = ["| programs | beside | mean | worst |", "| --- | --- | --: | --: |"]
    for group, rows in results.items():
        figures = f"{times(mean(rows))} | {times(speed_up(ranked(rows)[-1]))}"
        lines.append(f"| {group.title} ({len(ranked(rows))}) | {group.peers} | {figures} |")
    return lines


def fill(page: Path, name: str, lines: list[str]) -> None:
    """Replaces the table that follows the page's marker of that name."""
    marker = f"<!-- ./dev bench chart: {name} -->\n\n"
    text = marker + "".join(f"{line}\n" for line in lines)
    filled, count = re.subn(re.escape(marker) + r"(\|.*\n)*", lambda _: text, page.read_text())
    if count != 1:
        sys.exit(f"chart: {page} needs one line {marker.strip()}, with an empty line after it")
    page.write_text(filled)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench chart", description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=ROOT / "docs/measured", help="of .jsonl files"
    )
    results = load(parser.parse_args().folder)
    install([MATPLOTLIB])
    enter_environment()
    draw(results, ROOT / "docs/speed.svg")
    fill(ROOT / "README.md", "summary", summary(results))
    for name, group in GROUPS.items():
        fill(ROOT / "docs/performance.md", name, table(results[group]))


if __name__ == "__main__":
    main()
