"""The BERT encoder of bert.c, its unquantised states from NumPy, and its peer: ONNX Runtime.

The peer gets the fused operators that its own transformer optimiser would give it, and is then
quantised dynamically, as its guide advises for transformers.
"""

import math
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from onnxruntime import quantization
from tokenizers import Tokenizer

from common import Array, Call, Suite, read_safetensors, trust_peer
from ort import open_session

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, WIDTH, TOKENS, EPSILON = 6, 12, 384, 128, 1e-12
TEXT = (
    "The harbour froze in January, so the ferry stayed at its berth and the post went by sledge. "
)
# As bert.c and the checkpoint name them.
DENSE = {
    "q": "attention.self.query",
    "k": "attention.self.key",
    "v": "attention.self.value",
    "o": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}
NORMS = {"n1": "attention.output.LayerNorm", "n2": "output.LayerNorm"}

Weights = dict[str, Array]


def name_weights(state: Weights) -> Weights:
    """Every token is of type 0, so that embedding joins those of the positions."""
    weights = {
        "words": state["embeddings.word_embeddings.weight"],
        "positions": state["embeddings.position_embeddings.weight"][:TOKENS]
        + state["embeddings.token_type_embeddings.weight"][0],
        "0_n0_gain": state["embeddings.LayerNorm.weight"],
        "0_n0_bias": state["embeddings.LayerNorm.bias"],
    }
    for layer in range(LAYERS):
        for ours, theirs in (DENSE | NORMS).items():
            prefix, kind = f"encoder.layer.{layer}.{theirs}", "w" if ours in DENSE else "gain"
            weights[f"{layer}_{ours}_{kind}"] = state[f"{prefix}.weight"].T
            weights[f"{layer}_{ours}_bias"] = state[f"{prefix}.bias"]
    return weights


def quantise(weights: Weights) -> Weights:
    """With a scale for each output of a linear layer."""
    quantised = dict(weights)
    for name in (name for name in weights if name.endswith("_w")):
        scale = quantised[name.removesuffix("w") + "scale"] = np.abs(weights[name]).max(0) / 127
        quantised[name] = np.round(weights[name] / scale).astype(np.int8)
    return quantised


def encode(weights: Weights, tokens: Array) -> Array:
    def linear(x: Array, name: str) -> Array:
        return x @ weights[f"{name}_w"] + weights[f"{name}_bias"]

    def norm(x: Array, name: str) -> Array:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
        return x * weights[f"{name}_gain"] + weights[f"{name}_bias"]

    x = norm(weights["words"][tokens].astype(np.float64) + weights["positions"], "0_n0")
    for layer in range(LAYERS):
        q, k, v = (
            linear(x, f"{layer}_{name}").reshape(TOKENS, HEADS, -1).swapaxes(0, 1) for name in "qkv"
        )
        scores = np.exp(q @ k.swapaxes(1, 2) / math.sqrt(WIDTH / HEADS))
        y = (scores / scores.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
        x = norm(x + linear(y, f"{layer}_o"), f"{layer}_n1")
        y = linear(x, f"{layer}_up")
        y *= (1 + np.vectorize(math.erf)(y / math.sqrt(2))) / 2
        x = norm(x + linear(y, f"{layer}_down"), f"{layer}_n2")
    return x


def onnx_model(weights: Weights) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    weights = dict(weights)

    def node(kind: str, *inputs: str, domain: str = "com.microsoft", **attributes: float) -> str:
        name = f"{kind}_{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [name], name, domain=domain, **attributes))
        return name

    def matmul(x: str, name: str) -> str:
        return node("MatMul", x, f"{name}_w", domain="")

    def add_and_norm(x: str, skip: str, name: str, *bias: str) -> str:
        inputs = x, skip, f"{name}_gain", f"{name}_bias", *bias
        return node("SkipLayerNormalization", *inputs, epsilon=EPSILON)

    x = add_and_norm(node("Gather", "words", "tokens", domain=""), "positions", "0_n0")
    for layer in range(LAYERS):
        for part in ("w", "bias"):
            joined = [weights.pop(f"{layer}_{name}_{part}") for name in "qkv"]
            weights[f"{layer}_qkv_{part}"] = np.concatenate(joined, -1)
        y = node("Attention", x, f"{layer}_qkv_w", f"{layer}_qkv_bias", num_heads=HEADS)
        x = add_and_norm(matmul(y, f"{layer}_o"), x, f"{layer}_n1", f"{layer}_o_bias")
        y = node("BiasGelu", matmul(x, f"{layer}_up"), f"{layer}_up_bias")
        x = add_and_norm(matmul(y, f"{layer}_down"), x, f"{layer}_n2", f"{layer}_down_bias")
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("tokens", onnx.TensorProto.INT32, [1, TOKENS])],
        [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, TOKENS, WIDTH])],
        [numpy_helper.from_array(np.ascontiguousarray(w), name) for name, w in weights.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def drift(got: Array, expected: Array, tolerance: float) -> str | None:
    """Whether any token's state is off by more than that part of its length."""
    if got.shape != expected.shape:
        return f"the shape is {got.shape}, not {expected.shape}"
    error = (np.linalg.norm(got - expected, axis=-1) / np.linalg.norm(expected, axis=-1)).max()
    return None if error <= tolerance else f"a state is off by {error:.1%} of its length"


class Bert(Suite):
    def make(self) -> None:
        checkpoint, vocabulary = (
            hf_hub_download(MODEL, name, local_dir=self.data / "model")
            for name in ("model.safetensors", "tokenizer.json")
        )
        weights = name_weights(read_safetensors(Path(checkpoint)))
        ids = Tokenizer.from_file(vocabulary).compile().encode(TEXT * TOKENS).ids
        tokens = np.array(ids[: TOKENS - 1] + ids[-1:], np.int32)
        self.save("tokens", tokens)
        self.save("states", encode(weights, tokens))
        for name, array in quantise(weights).items():
            self.save(name, array)

        onnx.save(onnx_model(weights), self.data / "f32.onnx")
        quantization.quantize_dynamic(
            self.data / "f32.onnx",
            self.data / "int8.onnx",
            op_types_to_quantize=["MatMul", "Attention"],
            per_channel=True,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )

    def fault(self, name: str, results: list[Array], index: int) -> str | None:
        # Rounding to bytes moves the worst token by 13%, and a last bit then moves it by 8%.
        return drift(results[0], self.load("states"), 0.18)

    def peers(self, name: str) -> dict[str, Call]:
        runtime = open_session(self.data / "int8.onnx", self.threads)
        feed = {"tokens": self.load("tokens")[None]}
        # It has one scale for all the rows, and is off by 22%.
        states = runtime.run(None, feed)[0][0]
        trust_peer("ONNX Runtime", drift(states, self.load("states"), 0.3))
        return {"ONNX Runtime": lambda: runtime.run(None, feed)}
