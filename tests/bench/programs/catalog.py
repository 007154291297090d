"""The suites: their rows, their Python packages and where their data is kept.

This needs only the standard library, so it can be read before anything is installed.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ingot-programs").resolve()
HEIGHTS = (1080, 2160)  # of the images; the first is the default

NUMPY, PHOTOGRAPHS, HUB = "numpy==2.4.6", "scikit-image==0.26.0", "huggingface_hub==2.9.0"
OPENCV = "opencv-python-headless==5.1.0.95"
ONNX, TOKENIZERS = ("onnx==1.24.0", "onnxruntime==1.32.0"), "tokenizers==1.0.1"


@dataclass(frozen=True)
class Entry:
    name: str  # of the suite, and of its Python module
    rows: tuple[str, ...]  # those with a dot stay out of the mean
    packages: tuple[str, ...]  # for making the data and checking results, and the peers among them
    turn_seconds: float  # how long Ingot, or a peer, is timed for in one round
    early_calls: int  # that are watched for stalls in a new context
    compiled_peers: tuple[str, ...] = ()  # packages that are built for this processor
    has_height: bool = False  # its data is made for each of HEIGHTS
    has_random_weights: bool = False  # it can do without its model's checkpoint
    has_gpu_peers: bool = False  # in gpu/NAME.py
    gpu_turn_seconds: float = 0.02

    def data(self, height: int = HEIGHTS[0], random_weights: bool = False) -> Path:
        name = f"{self.name}-{height}" if self.has_height else self.name
        return CACHE / "data" / (f"{name}-random" if random_weights else name)

    def has_data(self, height: int = HEIGHTS[0], random_weights: bool = False) -> bool:
        return (self.data(height, random_weights) / "complete").exists()

    def is_rewrite(self, row: str) -> bool:
        """Whether it is "name.x" beside a row "name", of which it is another spelling."""
        return not is_natural(row) and base_name(row) in self.rows

    def executable(self, row: str) -> str:
        return f"program_{self.name}_tuned" if row.endswith(".tuned") else f"program_{self.name}"


def base_name(row: str) -> str:
    return row.split(".")[0]


def is_natural(row: str) -> bool:
    return row == base_name(row)


IMAGES = Entry(
    "images",
    rows=(
        *("nv12", "nv12.dense", "demosaic", "gauss5", "gauss5.window", "pyrdown", "pyrdown.dense"),
        *("resize", "box15", "box15.integral", "median3", "median3.stacked", "median5"),
        *("median5.stacked", "dilate7", "dilate7.separable", "otsu", "blend", "blend.channels"),
        *("warp", "warp.flat", "stereo", "stereo.planes", "motion", "dct", "dct.wide", "unsharp"),
        "harris",
    ),
    packages=(NUMPY, PHOTOGRAPHS, OPENCV, "halide==21.0.0"),
    turn_seconds=0.15,
    early_calls=400,
    has_height=True,
    has_gpu_peers=True,
)
FILTERS = Entry(
    "filters",
    rows=(
        *("rotate90", "filter5", "open5", "adaptive31", "hsv", "equalize", "pyrup", "area2"),
        *("gradient", "remap", "crop.fixed", "crop.varying", "small.fixed", "small.varying"),
    ),
    packages=(NUMPY, PHOTOGRAPHS, OPENCV),
    turn_seconds=0.15,
    early_calls=400,
    has_height=True,
)
COLUMNS = Entry(
    "columns",
    rows=(
        *("q1", "q1.together", "q6", "q14", "q3", "q3.late", "join", "join.find", "groupby"),
        *("groupby.inverse", "groupby.runs", "filter", "filter.rows", "sort", "sort.lexsort"),
        *("sort.packed", "distinct"),
    ),
    packages=(NUMPY, "duckdb==2.0.1", "polars==2.2.0", "pyarrow==27.0.0", "tpchgen-cli==4.0.0"),
    turn_seconds=0.2,
    early_calls=40,
    has_gpu_peers=True,
)
MOBILENET = Entry(
    "mobilenet",
    rows=("mobilenet_v2",),
    packages=(NUMPY, PHOTOGRAPHS, HUB, *ONNX),
    turn_seconds=2.0,
    early_calls=400,
)
CNN = replace(
    MOBILENET, name="cnn", rows=("resnet18",), has_random_weights=True, has_gpu_peers=True
)
BERT = replace(MOBILENET, name="bert", rows=("minilm",), packages=(NUMPY, HUB, TOKENIZERS, *ONNX))
LLM = Entry(
    "llm",
    rows=tuple(
        f"{kind}_{phase}{spelling}"
        for kind in ("q8", "q4")
        for phase in ("prompt", "generate")
        for spelling in ("", ".tuned")
    ),
    packages=(NUMPY, HUB, "gguf==0.19.0", TOKENIZERS),
    turn_seconds=0.4,
    early_calls=16,
    compiled_peers=("llama-cpp-python==0.3.38",),
    has_random_weights=True,
    gpu_turn_seconds=0.15,
)
CATALOG = {entry.name: entry for entry in (IMAGES, FILTERS, COLUMNS, CNN, MOBILENET, BERT, LLM)}
ON_GPU = (IMAGES, COLUMNS, CNN, LLM)  # the suites that a GPU runs by default
