"""examples/llm on tiny random models, against NumPy on the weights as gguf decodes them."""

import unittest
from collections.abc import Iterable, Sequence

from running import Case

# isort: split
import gguf
import numpy as np

Format, Token = gguf.GGMLQuantizationType, gguf.TokenType
WIDTH, HIDDEN, HEADS, KEY_HEADS, HEAD_SIZE, LAYERS, CONTEXT = 256, 512, 4, 2, 64, 2, 1400
MATRICES = {
    "attn_q": (WIDTH, WIDTH),
    "attn_k": (128, WIDTH),
    "attn_v": (128, WIDTH),
    "attn_output": (WIDTH, WIDTH),
    "ffn_gate": (HIDDEN, WIDTH),
    "ffn_up": (HIDDEN, WIDTH),
    "ffn_down": (WIDTH, HIDDEN),
}
FORMATS = ("F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K")
# The package cannot quantise to these. Random blocks get these f16 scales, by their places.
SCALES = {"Q4_K": {0: 2e-4, 1: 15e-4}, "Q5_K": {0: 1e-4, 1: 15e-4}, "Q6_K": {104: 5e-5}, "Q2_K": {}}

PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
LETTERS = {byte: chr(byte) for byte in PRINTABLE}
LETTERS |= {byte: chr(256 + i) for i, byte in enumerate(sorted(set(range(256)) - set(PRINTABLE)))}


def spelt(text: str) -> str:
    return "".join(LETTERS[byte] for byte in text.encode())


MERGES = ["h e", "Ġ t", "t h", "Ġt he", "Ã ©", "1 2", "12 3", "123 4", "Ġ Ġ", "' s", "a a", "ð Ł"]
TOKENS = ["<|end|>", "<|end|>!", *LETTERS.values(), *(m.replace(" ", "") for m in MERGES), "Ġcat"]
BPE = {
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": "smollm",
    "tokenizer.ggml.tokens": TOKENS,
    "tokenizer.ggml.token_type": [Token.CONTROL, Token.USER_DEFINED]
    + [Token.NORMAL] * (len(TOKENS) - 2),
    "tokenizer.ggml.merges": MERGES,
    "tokenizer.ggml.bos_token_id": 0,
}
WORDS = ["he", "▁t", "th", "▁the", "▁", "t", "h", "e", "é"]
PIECES = ["<unk>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256)), *WORDS]
SENTENCEPIECE = {
    "tokenizer.ggml.model": "llama",
    "tokenizer.ggml.tokens": PIECES,
    "tokenizer.ggml.token_type": [Token.UNKNOWN, Token.CONTROL]
    + [Token.BYTE] * 256
    + [Token.NORMAL] * len(WORDS),
    "tokenizer.ggml.scores": [-float(i) for i in range(len(PIECES))],
}
SETTINGS = {
    "llama.block_count": LAYERS,
    "llama.context_length": CONTEXT,
    "llama.embedding_length": WIDTH,
    "llama.attention.head_count": HEADS,
    "llama.attention.head_count_kv": KEY_HEADS,
    "llama.attention.layer_norm_rms_epsilon": 1e-3,
    "llama.rope.freq_base": 500.0,
}


def random_matrix(random: np.random.Generator, shape: tuple[int, int], name: str) -> np.ndarray:
    if name not in SCALES:
        return gguf.quantize(random.normal(0, 0.07, shape).astype("f4"), Format[name])
    size = gguf.GGML_QUANT_SIZES[Format[name]][1]
    blocks = random.integers(0, 256, (shape[0], shape[1] // 256, size), "u1")
    for place, scale in SCALES[name].items():
        blocks.view("f2")[..., place] = scale * random.uniform(0.9, 1.1, blocks.shape[:2])
    return blocks.reshape(shape[0], -1)


def logits_of(weights: dict[str, np.ndarray], tokens: list[int], slowing: float) -> np.ndarray:
    count = len(tokens)
    frequencies = 500.0 ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE) / slowing
    turns = np.exp(
        1j * np.arange(count)[:, None] * frequencies / weights.get("rope_freqs.weight", 1)
    )

    def norm(x: np.ndarray, name: str) -> np.ndarray:
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-3) * weights[f"{name}.weight"]

    def linear(x: np.ndarray, name: str) -> np.ndarray:
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def heads(x: np.ndarray) -> np.ndarray:
        split = x.reshape(count, -1, HEAD_SIZE).swapaxes(0, 1)
        return split.repeat(HEADS // len(split), 0)

    x = weights["token_embd.weight"][tokens].astype("f8")
    for block in (f"blk.{i}." for i in range(LAYERS)):
        q, k, v = (heads(linear(norm(x, block + "attn_norm"), block + "attn_" + n)) for n in "qkv")
        q, k = ((part.view(complex) * turns).view("f8") for part in (q, k))
        shares = np.tril(np.exp(q @ k.mT / HEAD_SIZE**0.5))
        mixed = shares / shares.sum(-1, keepdims=True) @ v
        x += linear(mixed.swapaxes(0, 1).reshape(count, -1), block + "attn_output")
        gate, up = (linear(norm(x, block + "ffn_norm"), block + n) for n in ("ffn_gate", "ffn_up"))
        x += linear(gate / (1 + np.exp(-gate)) * up, block + "ffn_down")
    return linear(norm(x, "output_norm"), "output" if "output.weight" in weights else "token_embd")


class Model(Case):
    def write(
        self,
        formats: Sequence[str] = ("F16",),
        keys: dict = BPE,
        vectors: Iterable[tuple[str, int]] = (),
        tied: bool = False,
        architecture: str = "llama",
    ) -> None:
        """The matrices take the formats in turn."""
        random, writer = np.random.default_rng(5), gguf.GGUFWriter(self.path, architecture)
        for key, value in (SETTINGS | keys).items():
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
        words = (len(keys["tokenizer.ggml.tokens"]), WIDTH)
        shapes = {"token_embd": words} | ({} if tied else {"output": words})
        shapes |= {
            f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in MATRICES.items()
        }
        self.weights = {}
        for i, (name, shape) in enumerate(shapes.items()):
            kind = Format[formats[i % len(formats)]]
            stored = random_matrix(random, shape, kind.name)
            writer.add_tensor(f"{name}.weight", stored, raw_dtype=kind)
            self.weights[f"{name}.weight"] = kind != Format.Q2_K and gguf.dequantize(stored, kind)
        norms = ["output", *(f"blk.{i}.{part}" for i in range(LAYERS) for part in ("attn", "ffn"))]
        for name, size in (
            {f"{name}_norm.weight": WIDTH for name in norms} | dict(vectors)
        ).items():
            self.weights[name] = random.uniform(0.5, 1.5, size).astype("f4")
            writer.add_tensor(name, self.weights[name])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def ids(self, prompt: str, count: int, *options: str) -> list[list[int]]:
        lines = self.output(prompt, "--ids", "--tokens", count, *options).splitlines()
        return [[int(word) for word in line.split()] for line in lines]

    def assert_greedy(
        self, prompt: str = "In the café", count: int = 24, slowing: float = 1
    ) -> None:
        """Each token is the likeliest, but for the roundings of f32."""
        given, written = self.ids(prompt, count, "--endless")
        logits = logits_of(self.weights, given + written[:-1], slowing)[len(given) - 1 :]
        np.testing.assert_allclose(logits[range(count), written], logits.max(1), atol=1e-3)
        self.assertGreater(len(set(written)), min(count // 2, 2))


class OnAnyDevice(Model):
    def test_a_model_of_all_the_formats(self) -> None:
        self.write(FORMATS)
        self.assert_greedy("I", 3)


class Generation(Model):
    def test_each_format(self) -> None:
        for name in FORMATS:
            with self.subTest(name):
                self.write([name])
                self.assert_greedy()

    def test_prompts_and_texts_that_outgrow_the_cache(self) -> None:
        self.write()
        self.assert_greedy("".join(chr(0x21 + i * 37 % 94) for i in range(1350)))
        self.assert_greedy(count=800)

    def test_biases_a_tied_head_and_slowed_rotations(self) -> None:
        vectors = {"rope_freqs.weight": HEAD_SIZE // 2, "blk.0.attn_q.bias": WIDTH}
        self.write(
            keys=BPE | {"llama.rope.scaling.factor": 4.0}, vectors=vectors.items(), tied=True
        )
        self.assert_greedy(slowing=4)

    def test_it_stops_at_the_last_token_and_at_the_end_of_the_context(self) -> None:
        self.write()
        written = self.ids("Once", 20)[1]
        self.write(
            keys=BPE | {"tokenizer.ggml.eos_token_id": written[9], "llama.context_length": 30}
        )
        self.assertEqual(self.ids("Once", 20)[1], written[: written.index(written[9])])
        self.assertEqual(len(self.ids("Once", 10**12, "--endless")[1]), 30 - len("Once") + 1)

    def test_what_it_lacks_is_named(self) -> None:
        for cause, options in (
            ("architecture is mamba", {"architecture": "mamba"}),
            ("format Q2_K", {"formats": ["F16", "Q2_K"]}),
            ("tokenizer is bert", {"keys": BPE | {"tokenizer.ggml.model": "bert"}}),
            ("pre-tokenizer is tekken", {"keys": BPE | {"tokenizer.ggml.pre": "tekken"}}),
            ("by yarn", {"keys": BPE | {"llama.rope.scaling.type": "yarn"}}),
            ("mixture of experts", {"keys": BPE | {"llama.expert_count": 8}}),
            ("head_count", {"keys": BPE | {"llama.attention.head_count": 0}}),
            ("reshape", {"keys": BPE | {"llama.attention.head_count_kv": 3}}),
            ('no tensor "blk.2.', {"keys": BPE | {"llama.block_count": 3}}),
        ):
            self.write(**options)
            self.assert_refused(cause, "Once")

    def test_bad_arguments_are_named(self) -> None:
        self.assert_refused("No such file", "Once")
        self.write()
        self.assert_refused("usage")
        self.assert_refused("takes a count", "Once", "--tokens", "many")
        self.assert_refused("prompt is empty", "")
        self.assert_refused("UTF-8", b"caf\xe9")
        self.assert_refused(f"has 60000 tokens, and the model takes {CONTEXT}", "a" * 120000)


class Tokenizers(Model):
    def assert_tokens(self, keys: dict, prompt: str, expected: list[str]) -> None:
        self.write(keys=keys)
        self.assertEqual(
            [keys["tokenizer.ggml.tokens"][i] for i in self.ids(prompt, 0)[0]], expected
        )

    def test_bpe(self) -> None:
        prompt = " the the's   é 1234 cat aaa<|end|>😀<|end|>!"
        start = ["Ġthe", "Ġthe", "'s", "ĠĠ", "Ġ", spelt("é"), "Ġ"]
        end = ["Ġ", "aa", "a", "<|end|>", "ðŁ", *spelt("😀")[2:], "<|end|>!"]
        for rule, first, middle in (
            ("smollm", [], [*"1234Ġcat"]),
            ("gpt-2", [], ["1234", *"Ġcat"]),
            ("llama-bpe", ["<|end|>"], ["123", "4", "Ġcat"]),
        ):
            self.assert_tokens(
                BPE | {"tokenizer.ggml.pre": rule}, prompt, first + start + middle + end
            )

    def test_spaces_are_unicode_s(self) -> None:
        self.assert_tokens(BPE, "  \u2003", ["ĠĠ", *spelt("\u2003")])
        self.assert_tokens(BPE, "  \u180e", ["Ġ", "Ġ", *spelt("\u180e")])

    def test_sentencepiece(self) -> None:
        expected = ["<s>", "▁the", "▁", "é", "t", "he", "<s>", "▁", "<0xC3>", "<0xB1>"]
        self.assert_tokens(SENTENCEPIECE, "the éthe<s>ñ", expected)

    def test_the_text_is_the_tokens_bytes(self) -> None:
        byte_of = {letter: byte for byte, letter in LETTERS.items()}
        bpe = [b"", b"<|end|>!", *(bytes(map(byte_of.get, token)) for token in TOKENS[2:])]
        pieces = [b"", b"", *(bytes([byte]) for byte in range(256))]
        pieces += [word.replace("▁", " ").encode() for word in WORDS]
        for keys, texts in ((BPE, bpe), (SENTENCEPIECE, pieces)):
            self.write(keys=keys)
            expected = b"".join(texts[token] for token in self.ids("the", 300)[1])
            self.assertEqual(self.output("the", "--tokens", 300), expected + b"\n")


if __name__ == "__main__":
    unittest.main()
