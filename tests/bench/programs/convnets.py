"""What the int8 image classifiers share: their exact logits, and their peer, ONNX Runtime.

A network is written once, over the methods of `Builder`. It is then calibrated in floats, run in
integers, and recorded for ONNX.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnx
import skimage.data
import skimage.transform
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper
from onnxruntime import quantization

from common import Array, Call, Suite, mismatch, read_safetensors, trust_peer
from ort import open_session

SHIFT = 32  # an output is (sum * m + skip * r + 2^31) >> 32
INPUT_SCALE, INPUT_ZERO = 4.76 / 255, 114

Layers = dict[str, tuple[Array, Array]]  # weights and biases, by the names that the program loads
Activation = Any  # each builder has its own


def photographs() -> Array:
    """Normalised, as [4, 224, 224, 3]. All calibrate; the first, a cat, is the input."""
    squares = []
    for photo in (
        skimage.data.chelsea(),
        skimage.data.astronaut(),
        skimage.data.coffee(),
        skimage.data.rocket(),
    ):
        side = min(photo.shape[:2])
        top, left = (photo.shape[0] - side) // 2, (photo.shape[1] - side) // 2
        square = skimage.transform.resize(
            photo[top : top + side, left : left + side], (224, 224), anti_aliasing=True
        )
        squares.append((square * 255).round() / 255)
    return ((np.stack(squares) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)


def fold_batch_norm(state: dict[str, Array], conv: str, norm: str) -> tuple[Array, Array]:
    gain = state[f"{norm}.weight"] / np.sqrt(state[f"{norm}.running_var"] + 1e-5)
    bias = state[f"{norm}.bias"] - state[f"{norm}.running_mean"] * gain
    return state[f"{conv}.weight"] * gain[:, None, None, None], bias


def windows(x: Array, side: int, stride: int, fill: int = 0) -> Array:
    """[H, W, C] to [H', W', C, side, side]."""
    padded = np.pad(x, ((side // 2,) * 2, (side // 2,) * 2, (0, 0)), constant_values=fill)
    return sliding_window_view(padded, (side, side), (0, 1))[::stride, ::stride]


def is_depthwise(weights: Array) -> bool:
    return weights.shape[1] == 1


def convolve(x: Array, weights: Array, stride: int, fill: int = 0) -> Array:
    """In f64, which is exact for the integer network."""
    patches = windows(x.astype(np.float64), weights.shape[-1], stride, fill)
    if is_depthwise(weights):
        return (patches * weights[:, 0]).sum((3, 4))
    return np.tensordot(patches, weights, ([2, 3, 4], [1, 2, 3]))


class Builder(ABC):
    def __init__(self, layers: Layers) -> None:
        self.layers = layers

    @abstractmethod
    def conv(
        self, name: str, x: Activation, stride: int, most: float | None, skip: Activation = None
    ) -> Activation:
        """Adds the skip, and then clips to 0 and `most`, unless that is None."""

    @abstractmethod
    def max_pool(self, x: Activation) -> Activation:
        """Of 3 by 3, with a stride of 2."""


class Floats(Builder):
    def __init__(self, layers: Layers) -> None:
        super().__init__(layers)
        self.peaks: dict[str, float] = {}  # the greatest magnitude of each layer's output

    def conv(
        self, name: str, x: Array, stride: int, most: float | None, skip: Array | None = None
    ) -> Array:
        weights, bias = self.layers[name]
        y = convolve(x, weights, stride) + bias + (0 if skip is None else skip)
        y = y if most is None else y.clip(0, most)
        self.peaks[name] = max(self.peaks.get(name, 0), float(np.abs(y).max()))
        return y

    def max_pool(self, x: Array) -> Array:
        return windows(x, 3, 2).max((3, 4))


Scaled = tuple[Array, float]


class Integers(Builder):
    """Collects all that the program loads, and the logits that it must give."""

    def __init__(self, layers: Layers, peaks: dict[str, float], photo: Array) -> None:
        super().__init__(layers)
        self.peaks = peaks
        pixels = (np.round(photo / INPUT_SCALE) + INPUT_ZERO).clip(0, 255).astype(np.uint8)
        self.arrays = {"input": pixels}
        self.input = pixels, INPUT_SCALE

    def conv(
        self, name: str, x: Scaled, stride: int, most: float | None, skip: Scaled | None = None
    ) -> Scaled:
        zero = INPUT_ZERO if x is self.input else 0
        (integers, scale), (weights, bias) = x, self.layers[name]
        weight_scale = np.maximum(np.abs(weights).max((1, 2, 3)), 1e-4).astype(np.float64) / 127
        out_scale = self.peaks[name] / (127 if most is None else 255)
        weights = np.round(weights / weight_scale[:, None, None, None]).astype(np.int8)
        bias = np.round(bias / (weight_scale * scale)).astype(np.int64)
        bias -= zero * weights.sum((1, 2, 3), np.int64)
        multiplier = np.round(weight_scale * scale / out_scale * 2**SHIFT).astype(np.int64)
        assert np.abs(bias).max() < 2**30 and multiplier.max() < 2**31
        self.arrays[f"{name}_w"] = weights.transpose(2, 3, 1, 0)
        self.arrays[f"{name}_b"] = bias.astype(np.int32)
        self.arrays[f"{name}_m"] = multiplier.astype(np.int32)
        sums = convolve(integers, weights, stride, zero).astype(np.int64)
        y = (sums + bias) * multiplier + 2 ** (SHIFT - 1)
        if skip is not None:
            self.arrays[f"{name}_r"] = np.array([round(skip[1] / out_scale * 2**SHIFT)], np.int64)
            y += skip[0] * self.arrays[f"{name}_r"]
        return (y >> SHIFT).clip(*((-127, 127) if most is None else (0, 255))), out_scale

    def max_pool(self, x: Scaled) -> Scaled:
        return windows(x[0], 3, 2).max((3, 4)), x[1]

    def classify(self, x: Scaled) -> dict[str, Array]:
        (features, scale), (weights, bias) = x, self.layers["fc"]
        weight_scale = np.abs(weights).max() / 127
        weights = self.arrays["fc_w"] = np.round(weights / weight_scale).astype(np.int8).T
        bias = self.arrays["fc_b"] = np.round(bias / (weight_scale * scale)).astype(np.int32)
        pooled = (features.sum((0, 1)) + 24) // 49
        return self.arrays | {"logits": (pooled[None] @ weights + bias).astype(np.int32)}


class Onnx(Builder):
    """The network in floats. An activation is its name."""

    def __init__(self, layers: Layers) -> None:
        super().__init__(layers)
        self.nodes: list[onnx.NodeProto] = []
        self.constants = {
            f"{name}_{part}": array
            for name, layer in layers.items()
            for part, array in zip("wb", layer, strict=True)
        }

    def node(self, kind: str, name: str, *inputs: str, **attributes: int | list[int]) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [name], name=name, **attributes))
        return name

    def conv(
        self, name: str, x: str, stride: int, most: float | None, skip: str | None = None
    ) -> str:
        weights = self.layers[name][0]
        side, group = weights.shape[-1], len(weights) if is_depthwise(weights) else 1
        shape = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}
        y = self.node("Conv", name, x, f"{name}_w", f"{name}_b", group=group, **shape)
        if skip is not None:
            y = self.node("Add", f"{name}_add", y, skip)
        if most is None:
            return y
        if most == np.inf:
            return self.node("Relu", f"{name}_relu", y)
        self.constants |= {f"{name}_least": np.array(0), f"{name}_most": np.array(most)}
        return self.node("Clip", f"{name}_clip", y, f"{name}_least", f"{name}_most")

    def max_pool(self, x: str) -> str:
        return self.node("MaxPool", "pool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def classify(self, x: str) -> onnx.ModelProto:
        flat = self.node("Flatten", "flat", self.node("GlobalAveragePool", "mean", x))
        self.node("Gemm", "y", flat, "fc_w", "fc_b", transB=1)
        constants = [
            numpy_helper.from_array(array.astype(np.float32), name)
            for name, array in self.constants.items()
        ]
        inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 3, 224, 224])]
        outputs = [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 1000])]
        graph = helper.make_graph(self.nodes, "classifier", inputs, outputs, constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        return onnx.shape_inference.infer_shapes(model)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, batches: Array) -> None:
        self.feeds = ({"x": batch} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


class Classifier(Suite):
    model: ClassVar[str]  # on Hugging Face

    @abstractmethod
    def fold(self, state: dict[str, Array]) -> Layers:
        """The checkpoint's layers, with their batch norms folded in. The last is "fc"."""

    @staticmethod
    @abstractmethod
    def features(builder: Builder, x: Activation) -> Activation:
        """The network, up to its average pool."""

    @cached_property
    def layers(self) -> Layers:
        weights = hf_hub_download(self.model, "model.safetensors", local_dir=self.data / "model")
        return self.fold(read_safetensors(Path(weights)))

    def make(self) -> None:
        layers, photos = self.layers, photographs()
        floats = Floats(layers)
        for photo in photos:
            self.features(floats, photo)
        integers = Integers(layers, floats.peaks, photos[0])
        for name, array in integers.classify(self.features(integers, integers.input)).items():
            self.save(name, array)

        batches = np.ascontiguousarray(photos.transpose(0, 3, 1, 2)[:, None])
        self.save("input_f32", batches[0])
        recorded = Onnx(layers)
        onnx.save(recorded.classify(self.features(recorded, "x")), self.data / "f32.onnx")
        quantization.quantize_static(
            self.data / "f32.onnx",
            self.data / "int8.onnx",
            Calibration(batches),
            quantization.QuantFormat.QOperator,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )

    def fault(self, name: str, results: list[Array], index: int) -> str | None:
        return mismatch(results[0], self.load("logits"))

    def peers(self, name: str) -> dict[str, Call]:
        runtime = open_session(self.data / "int8.onnx", self.threads)
        feed = {"x": self.load("input_f32")}
        # It quantises in its own way, so only the class must agree.
        trust_peer(
            "ONNX Runtime",
            mismatch(runtime.run(None, feed)[0].argmax(1), self.load("logits").argmax(1)),
        )
        return {"ONNX Runtime": lambda: runtime.run(None, feed)}
