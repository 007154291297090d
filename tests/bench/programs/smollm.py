"""SmolLM2-135M-Instruct as GGUF files, quantised by llama.cpp.

The model is 576 wide, which is not whole blocks of 256. So llama.cpp's Q4_K and Q6_K files have
those formats in one matrix of seven, and Q5_0 or Q8_0 elsewhere. The "wide" files hold the same
function padded with zeros to 768, and have every matrix in the format that they are named for.
"""

import ctypes
import json
import logging
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
from huggingface_hub import hf_hub_download

from catalog import CACHE
from common import Array, read_safetensors
from llm import LAYERS, MODEL, TENSORS, WIDTH

FOLDER = CACHE / "data/gguf"
HEAD_SIZE, GROUP, WIDE = 64, 3, 768
FORMATS = {
    "f16": None,
    "q8_0": llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0,
    "q4_0": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0,
    "q4_k": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_M,
    "q6_k": llama_cpp.LLAMA_FTYPE_MOSTLY_Q6_K,
}
NAMES = (*FORMATS, "q4_k_wide", "q6_k_wide")


def download(name: str) -> Path:
    return Path(hf_hub_download(MODEL, name, local_dir=CACHE / "data/llm/model"))


def add_settings(writer: gguf.GGUFWriter, width: int) -> None:
    writer.add_block_count(LAYERS)
    writer.add_context_length(8192)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(1536)
    writer.add_head_count(width // HEAD_SIZE)
    writer.add_head_count_kv(width // HEAD_SIZE // GROUP)
    writer.add_layer_norm_rms_eps(1e-5 * WIDTH / width)
    writer.add_rope_freq_base(1e5)
    writer.add_rope_dimension_count(HEAD_SIZE)


def add_tokenizer(writer: gguf.GGUFWriter) -> None:
    tokenizer = json.loads(download("tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    markers = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if token in markers else kinds.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(vocabulary["<|im_start|>"])
    writer.add_eos_token_id(vocabulary["<|im_end|>"])
    writer.add_add_bos_token(False)


def converted(name: str, tensor: Array, width: int) -> Array:
    if name.endswith(("attn_q", "attn_k")):  # GGUF rotates neighbours, not a head's two halves
        halves = tensor.reshape(-1, 2, HEAD_SIZE // 2, WIDTH)
        tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
    growth = {WIDTH: width - WIDTH, WIDTH // GROUP: (width - WIDTH) // GROUP}
    tensor = np.pad(tensor, [(0, growth.get(size, 0)) for size in tensor.shape])
    return np.float16(tensor) if tensor.ndim == 2 else np.float32(tensor * (WIDTH / width) ** 0.5)


def convert(path: Path, width: int) -> None:
    checkpoint = read_safetensors(download("model.safetensors"))
    writer = gguf.GGUFWriter(path, "llama")
    add_settings(writer, width)
    add_tokenizer(writer)
    for _, theirs, name in TENSORS:
        writer.add_tensor(
            f"{name}.weight", converted(name, checkpoint[f"model.{theirs}.weight"], width)
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantise(source: Path, path: Path, file_type: int, pure: bool) -> None:
    logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL)
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype, settings.pure = file_type, pure
    if llama_cpp.llama_model_quantize(bytes(source), bytes(path), ctypes.byref(settings)):
        raise RuntimeError(f"llama.cpp cannot quantise {source}")


def model_file(name: str) -> Path:
    """One of NAMES, which is made if need be."""
    path = FOLDER / f"{name}.gguf"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        part, kind = path.with_suffix(".part"), name.removesuffix("_wide")
        if (file_type := FORMATS[kind]) is None:
            convert(part, WIDTH if kind == name else WIDE)
        else:
            quantise(model_file(name.replace(kind, "f16")), part, file_type, pure=kind != name)
        part.rename(path)
    return path
