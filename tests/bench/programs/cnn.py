"""The int8 ResNet-18 of cnn.c, its exact logits from NumPy, and its peer: ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import skimage.data
import skimage.transform
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper
from onnxruntime import quantization

from common import Array, Call, Suite, mismatch, read_safetensors, trust_peer

MODEL = "timm/resnet18.a1_in1k"
STRIDES = (
    1,
    1,
    2,
    1,
    2,
    1,
    2,
    1,
)  # of the blocks; those of stride 2 have a convolution on the skip
SHIFT = 32  # an output is (sum * m + skip * r + 2^31) >> 32
INPUT_SCALE, INPUT_ZERO = 4.76 / 255, 114

Layers = dict[str, tuple[Array, Array]]  # weights and biases, by the names that cnn.c loads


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


def fold_batch_norms(state: dict[str, Array]) -> Layers:
    def fold(conv: str, norm: str) -> tuple[Array, Array]:
        gain = state[f"{norm}.weight"] / np.sqrt(state[f"{norm}.running_var"] + 1e-5)
        bias = state[f"{norm}.bias"] - state[f"{norm}.running_mean"] * gain
        return state[f"{conv}.weight"] * gain[:, None, None, None], bias

    layers = {"stem": fold("conv1", "bn1"), "fc": (state["fc.weight"], state["fc.bias"])}
    for block, stride in enumerate(STRIDES):
        prefix = f"layer{block // 2 + 1}.{block % 2}"
        layers[f"b{block}a"] = fold(f"{prefix}.conv1", f"{prefix}.bn1")
        layers[f"b{block}b"] = fold(f"{prefix}.conv2", f"{prefix}.bn2")
        if stride == 2:
            layers[f"b{block}d"] = fold(f"{prefix}.downsample.0", f"{prefix}.downsample.1")
    return layers


def windows(x: Array, side: int, stride: int, fill: int = 0) -> Array:
    """[H, W, C] to [H', W', C, side, side]."""
    padded = np.pad(x, ((side // 2,) * 2, (side // 2,) * 2, (0, 0)), constant_values=fill)
    return sliding_window_view(padded, (side, side), (0, 1))[::stride, ::stride]


def convolve(x: Array, weights: Array, stride: int, fill: int = 0) -> Array:
    """In f64, which is exact for the integer network."""
    return np.tensordot(
        windows(x.astype(np.float64), weights.shape[-1], stride, fill),
        weights,
        ([2, 3, 4], [1, 2, 3]),
    )


def calibrate(layers: Layers, photos: Array) -> dict[str, float]:
    """The greatest magnitude of each layer's output, in floats."""
    peaks: dict[str, float] = {}

    def conv(name: str, x: Array, stride: int, skip: Array | int = 0, relu: bool = True) -> Array:
        weights, bias = layers[name]
        y = convolve(x, weights, stride) + bias + skip
        y = np.maximum(y, 0) if relu else y
        peaks[name] = max(peaks.get(name, 0), float(np.abs(y).max()))
        return y

    for photo in photos:
        x = windows(conv("stem", photo, 2), 3, 2).max((3, 4))
        for block, stride in enumerate(STRIDES):
            skip = conv(f"b{block}d", x, 2, relu=False) if stride == 2 else x
            x = conv(f"b{block}b", conv(f"b{block}a", x, stride), 1, skip)
    return peaks


def quantise(layers: Layers, peaks: dict[str, float], photo: Array) -> dict[str, Array]:
    """All that cnn.c loads, and the logits it must give. An activation is integers and a scale."""
    arrays = {"input": (np.round(photo / INPUT_SCALE) + INPUT_ZERO).clip(0, 255).astype(np.uint8)}

    def conv(
        name: str,
        source: tuple[Array, float],
        stride: int,
        skip: tuple[Array, float] | None = None,
        zero: int = 0,
        signed: bool = False,
    ) -> tuple[Array, float]:
        (x, x_scale), (weights, bias) = source, layers[name]
        weight_scale = np.maximum(np.abs(weights).max((1, 2, 3)), 1e-4).astype(np.float64) / 127
        out_scale = peaks[name] / (127 if signed else 255)
        weights = np.round(weights / weight_scale[:, None, None, None]).astype(np.int8)
        bias = np.round(bias / (weight_scale * x_scale)).astype(np.int64) - zero * weights.sum(
            (1, 2, 3), np.int64
        )
        multiplier = np.round(weight_scale * x_scale / out_scale * 2**SHIFT).astype(np.int64)
        assert np.abs(bias).max() < 2**30 and multiplier.max() < 2**31
        arrays[f"{name}_w"] = weights.transpose(2, 3, 1, 0)
        arrays[f"{name}_b"] = bias.astype(np.int32)
        arrays[f"{name}_m"] = multiplier.astype(np.int32)
        y = (convolve(x, weights, stride, zero).astype(np.int64) + bias) * multiplier + 2 ** (
            SHIFT - 1
        )
        if skip is not None:
            arrays[f"{name}_r"] = np.array([round(skip[1] / out_scale * 2**SHIFT)], np.int64)
            y += skip[0] * arrays[f"{name}_r"]
        return (y >> SHIFT).clip(*((-127, 127) if signed else (0, 255))), out_scale

    stem, scale = conv("stem", (arrays["input"], INPUT_SCALE), 2, zero=INPUT_ZERO)
    activation = windows(stem, 3, 2).max((3, 4)), scale
    for block, stride in enumerate(STRIDES):
        skip = conv(f"b{block}d", activation, 2, signed=True) if stride == 2 else activation
        activation = conv(f"b{block}b", conv(f"b{block}a", activation, stride), 1, skip)

    (features, scale), (weights, bias) = activation, layers["fc"]
    weight_scale = np.abs(weights).max() / 127
    arrays["fc_w"] = np.round(weights / weight_scale).astype(np.int8).T
    arrays["fc_b"] = np.round(bias / (weight_scale * scale)).astype(np.int32)
    pooled = (features.sum((0, 1)) + 24) // 49
    arrays["logits"] = (pooled[None] @ arrays["fc_w"] + arrays["fc_b"]).astype(np.int32)
    return arrays


def onnx_model(layers: Layers) -> onnx.ModelProto:
    """The network in floats."""
    nodes: list[onnx.NodeProto] = []

    def node(kind: str, name: str, *inputs: str, **attributes: int | list[int]) -> str:
        nodes.append(helper.make_node(kind, inputs, [name], name=name, **attributes))
        return name

    def relu(x: str) -> str:
        return node("Relu", f"{x}_relu", x)

    def conv(name: str, x: str, stride: int) -> str:
        side = layers[name][0].shape[-1]
        shape = {"kernel_shape": [side] * 2, "strides": [stride] * 2, "pads": [side // 2] * 4}
        return node("Conv", name, x, f"{name}_w", f"{name}_b", **shape)

    x = node(
        "MaxPool",
        "pool",
        relu(conv("stem", "x", 2)),
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1] * 4,
    )
    for block, stride in enumerate(STRIDES):
        y = relu(conv(f"b{block}a", x, stride))
        skip = conv(f"b{block}d", x, 2) if stride == 2 else x
        x = relu(node("Add", f"b{block}", conv(f"b{block}b", y, 1), skip))
    node(
        "Gemm",
        "y",
        node("Flatten", "flat", node("GlobalAveragePool", "mean", x)),
        "fc_w",
        "fc_b",
        transB=1,
    )

    constants = [
        numpy_helper.from_array(np.ascontiguousarray(array, np.float32), f"{name}_{part}")
        for name, layer in layers.items()
        for part, array in zip("wb", layer, strict=True)
    ]
    inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 3, 224, 224])]
    outputs = [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 1000])]
    graph = helper.make_graph(nodes, "resnet18", inputs, outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return onnx.shape_inference.infer_shapes(model)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, batches: Array) -> None:
        self.feeds = ({"x": batch} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


class Cnn(Suite):
    def make(self) -> None:
        weights = hf_hub_download(MODEL, "model.safetensors", local_dir=self.data / "model")
        layers, photos = fold_batch_norms(read_safetensors(Path(weights))), photographs()
        for name, array in quantise(layers, calibrate(layers, photos), photos[0]).items():
            self.save(name, array)

        batches = np.ascontiguousarray(photos.transpose(0, 3, 1, 2)[:, None])
        self.save("input_f32", batches[0])
        onnx.save(onnx_model(layers), self.data / "f32.onnx")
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
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        runtime = onnxruntime.InferenceSession(
            self.data / "int8.onnx", options, providers=["CPUExecutionProvider"]
        )
        feed = {"x": self.load("input_f32")}
        # It quantises in its own way, so only the class must agree.
        trust_peer(
            "ONNX Runtime",
            mismatch(runtime.run(None, feed)[0].argmax(1), self.load("logits").argmax(1)),
        )
        return {"ONNX Runtime": lambda: runtime.run(None, feed)}
