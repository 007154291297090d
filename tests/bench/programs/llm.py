"""The SmolLM2-135M of llm.c and llm_tuned.c, its logits from NumPy, and its peer: llama.cpp.

Both get the same Q8_0 or Q4_0 blocks. The embedding, which is also the head, is always Q8_0.
"""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from common import Array, Call, Suite, mismatch, read_safetensors, trust_peer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYERS, WIDTH, VOCABULARY, CONTEXT, PROMPT, GENERATED = 30, 576, 49152, 256, 128, 64
HIDDEN = 1536
STORY = (
    "The lighthouse keeper climbed the stairs each evening, trimmed the wick, "
    "and watched the fishing boats come home before the storm. "
)

# A layer's tensors, as the C programs, the checkpoint and GGUF name them.
LAYER_TENSORS = (
    ("q", "self_attn.q_proj", "attn_q"),
    ("k", "self_attn.k_proj", "attn_k"),
    ("v", "self_attn.v_proj", "attn_v"),
    ("o", "self_attn.o_proj", "attn_output"),
    ("gate", "mlp.gate_proj", "ffn_gate"),
    ("up", "mlp.up_proj", "ffn_up"),
    ("down", "mlp.down_proj", "ffn_down"),
    ("n1", "input_layernorm", "attn_norm"),
    ("n2", "post_attention_layernorm", "ffn_norm"),
)
TENSORS = [("embed", "embed_tokens", "token_embd"), ("norm", "norm", "output_norm")] + [
    (f"{layer}_{ours}", f"layers.{layer}.{checkpoint}", f"blk.{layer}.{theirs}")
    for layer in range(LAYERS)
    for ours, checkpoint, theirs in LAYER_TENSORS
]

F32_TOLERANCE = 0.01  # on each logit of llm.c
# On the spread of the error, over that of the logits, where activations are rounded to 8 bits.
ROUNDED_TOLERANCE = 0.1


def make_prompt(tokenizer_file: str) -> list[int]:
    tokenizer = Tokenizer.from_file(tokenizer_file).compile()
    head = tokenizer.encode("<|im_start|>user\n" + STORY * 9).ids
    tail = tokenizer.encode(
        "\nWrite a long story about him.<|im_end|>\n<|im_start|>assistant\n"
    ).ids
    return [int(token) for token in (*head[: PROMPT - len(tail)], *tail)]


def forward(weights: dict[str, Array], cache: Array, tokens: list[int], at: int) -> Array:
    """The last token's logits. The cache is [LAYERS, 2, 3, CONTEXT, 64]."""
    count, end = len(tokens), at + len(tokens)
    angles = np.arange(at, end)[:, None] * 1e5 ** (-np.arange(32) / 32)
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    future = np.arange(end) > np.arange(at, end)[:, None]

    def norm(x: Array, name: str) -> Array:
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[name]

    def rope(x: Array) -> Array:
        low, high = x[..., :32], x[..., 32:]
        return np.concatenate([low * cos - high * sin, high * cos + low * sin], -1)

    x = weights["embed"][tokens]
    for layer, (keys, values) in enumerate(cache):
        hidden = norm(x, f"{layer}_n1")
        q, k, v = (
            (hidden @ weights[f"{layer}_{name}"].T).reshape(count, -1, 64).swapaxes(0, 1)
            for name in "qkv"
        )
        keys[:, at:end], values[:, at:end] = rope(k), v
        scores = np.where(
            future, -np.inf, rope(q).reshape(3, 3, count, 64) @ keys[:, None, :end].mT / 8
        )
        scores = np.exp(scores - scores.max(-1, keepdims=True))
        attended = scores / scores.sum(-1, keepdims=True) @ values[:, None, :end]
        x = x + attended.transpose(2, 0, 1, 3).reshape(count, WIDTH) @ weights[f"{layer}_o"].T
        hidden = norm(x, f"{layer}_n2")
        gate, up = hidden @ weights[f"{layer}_gate"].T, hidden @ weights[f"{layer}_up"].T
        x = x + (gate * (1 + np.tanh(gate / 2)) / 2 * up) @ weights[f"{layer}_down"].T
    return norm(x[-1], "norm") @ weights["embed"].T


def random_checkpoint() -> dict[str, Array]:
    """Of the model's shapes, and scaled so that the activations keep their size."""
    normal = partial(np.random.default_rng(1).standard_normal, dtype=np.float32)
    rows = {"embed": VOCABULARY, "k": WIDTH // 3, "v": WIDTH // 3, "gate": HIDDEN, "up": HIDDEN}
    checkpoint = {}
    for name, checkpoint_name, _ in TENSORS:
        kind = name.split("_")[-1]
        shape = rows.get(kind, WIDTH), HIDDEN if kind == "down" else WIDTH
        checkpoint[f"model.{checkpoint_name}.weight"] = (
            1 + normal(WIDTH) / 10
            if kind in ("norm", "n1", "n2")
            else normal(shape) / shape[1] ** 0.5
        )
    return checkpoint


def quantise(matrix: Array, bits: int) -> tuple[Array, Array, Array]:
    """The integers and f16 scales of its Q8_0 or Q4_0 blocks, and what they stand for."""
    blocks = matrix.reshape(len(matrix), -1, 32)
    peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(2, keepdims=True), 2)
    scales = np.abs(peaks) / 127 if bits == 8 else peaks / -8
    most = 2 ** (bits - 1) - 1
    levels = np.floor(blocks / np.where(scales == 0, 1, scales) + 0.5).clip(None, most)
    if bits == 8:
        integers = np.int8(levels)
    else:
        nibbles = np.uint8(levels + 8)
        integers = nibbles[..., :16] | nibbles[..., 16:] << 4
    return integers, np.float16(scales), (levels * np.float16(scales)).reshape(matrix.shape)


def rounded_fault(got: Array, expected: Array) -> str | None:
    error = (got - expected).std() / expected.std()
    return None if error <= ROUNDED_TOLERANCE else f"the logits' relative error is {error:.2g}"


class Llm(Suite):
    def download(self, name: str) -> str:
        return hf_hub_download(MODEL, name, local_dir=self.data / "model")

    def make(self) -> None:
        if self.random_weights:
            checkpoint = random_checkpoint()
            prompt = np.random.default_rng(2).integers(VOCABULARY, size=PROMPT).tolist()
        else:
            checkpoint = read_safetensors(Path(self.download("model.safetensors")))
            prompt = make_prompt(self.download("tokenizer.json"))
        self.save("prompt", np.int32(prompt))
        for kind in ("q8", "q4"):
            weights = self.save_weights(checkpoint, kind)
            cache = np.zeros((LAYERS, 2, 3, CONTEXT, 64), np.float32)
            logits = [forward(weights, cache, prompt, 0)]
            for at in range(PROMPT, PROMPT + GENERATED):
                logits.append(forward(weights, cache, [logits[-1].argmax()], at))
            self.save(f"{kind}/logits", np.stack(logits))  # after the prompt, and after each token
            self.save(f"{kind}/tokens", np.argmax(logits[:-1], 1).astype(np.int32))

    def save_weights(self, checkpoint: dict[str, Array], kind: str) -> dict[str, Array]:
        """Returns them dequantised."""
        (self.data / kind).mkdir()
        weights = {name: checkpoint[f"model.{theirs}.weight"] for name, theirs, _ in TENSORS}
        for name, tensor in weights.items():
            if tensor.ndim == 1:
                self.save(f"{kind}/{name}", tensor)
                continue
            bits = 8 if name == "embed" else int(kind[1])
            integers, scales, weights[name] = quantise(tensor, bits)
            self.save(f"{kind}/{name}_q", integers)
            self.save(f"{kind}/{name}_s", scales)
        return weights

    def units(self, name: str) -> int:
        return PROMPT if "prompt" in name else 1

    def expected(self, name: str, index: int) -> Array:
        return self.load(f"{name[:2]}/logits")[0 if "prompt" in name else 1 + index % GENERATED]

    def fault(self, name: str, results: list[Array], index: int) -> str | None:
        logits, best = (result.ravel() for result in results)
        expected = self.expected(name, index)
        fault = (
            rounded_fault(logits, expected)
            if "." in name
            else mismatch(logits, expected, F32_TOLERANCE)
        )
        return fault or mismatch(best, logits.argmax()[None])

    def llama_cpp_call(self, name: str, flash_attention: bool) -> Call:
        from llama_peer import LlamaCpp, gguf_file

        peer = LlamaCpp(gguf_file(self.data / name[:2]), self.threads, flash_attention)
        prompt, tokens, places = (
            self.load("prompt"),
            self.load(f"{name[:2]}/tokens"),
            itertools.cycle(range(GENERATED)),
        )

        def read_prompt() -> Array:
            return peer.step(prompt, 0)

        def generate() -> Array:
            place = next(places)
            return peer.step(tokens[place : place + 1], PROMPT + place)

        read_prompt()
        call = read_prompt if "prompt" in name else generate
        trust_peer("llama.cpp", rounded_fault(call(), self.expected(name, 0)))
        return lambda: call().argmax()

    def peers(self, name: str) -> dict[str, Call]:
        return {
            "llama.cpp": self.llama_cpp_call(name, flash_attention=False),
            "llama.cpp, flash attention": self.llama_cpp_call(name, flash_attention=True),
        }
