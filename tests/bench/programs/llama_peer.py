"""The peer of llm.py. It is a module apart, since llama.cpp takes minutes to install."""

import ctypes
import logging
from pathlib import Path
from typing import Self

import gguf
import llama_cpp
import numpy as np

from common import Array
from llm import CONTEXT, HIDDEN, LAYERS, TENSORS, VOCABULARY, WIDTH


class LlamaCpp:
    """A model and a context, driven through llama.h."""

    def __init__(
        self, path: Path, threads: int, flash_attention: bool, context: int = CONTEXT
    ) -> None:
        logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL)
        llama_cpp.llama_backend_init()
        self.model = llama_cpp.llama_model_load_from_file(
            bytes(path), llama_cpp.llama_model_default_params()
        )
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = context
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = int(flash_attention)
        self.context = self.model and llama_cpp.llama_init_from_model(self.model, settings)
        if not self.context:
            raise RuntimeError(f"llama.cpp cannot open {path}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        llama_cpp.llama_free(self.context)
        llama_cpp.llama_model_free(self.model)

    def encode(self, text: str) -> Array:
        """With the first token that the model asks for, and with markers as single tokens."""
        data, vocabulary = text.encode(), llama_cpp.llama_model_get_vocab(self.model)
        tokens = (ctypes.c_int32 * (4 * len(data) + 4))()
        count = llama_cpp.llama_tokenize(
            vocabulary, data, len(data), tokens, len(tokens), True, True
        )
        return np.int32(tokens[:count])

    def step(self, tokens: Array, at: int) -> Array:
        """The last token's logits, with the cache cut back to `at` first."""
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self.context), 0, at, -1)
        batch = llama_cpp.llama_batch_get_one(
            tokens.ctypes.data_as(ctypes.POINTER(ctypes.c_int32)), len(tokens)
        )
        if status := llama_cpp.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode returned {status}")
        return np.ctypeslib.as_array(
            llama_cpp.llama_get_logits_ith(self.context, -1), (VOCABULARY,)
        )


def gguf_writer(path: Path) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(9)
    writer.add_head_count_kv(3)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(1e5)
    writer.add_rope_dimension_count(64)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(VOCABULARY)
    return writer


def gguf_file(folder: Path) -> Path:
    """The weights that llm.c loads from the folder, as a file that is made if need be."""
    path, types = folder.with_suffix(".gguf"), gguf.GGMLQuantizationType
    if path.exists():
        return path
    writer = gguf_writer(folder.with_suffix(".part"))
    for name, _, gguf_name in TENSORS:
        if (folder / f"{name}.npy").exists():
            writer.add_tensor(f"{gguf_name}.weight", np.load(folder / f"{name}.npy"))
            continue
        scales, integers = (np.load(folder / f"{name}_{part}.npy") for part in "sq")
        rows = np.dstack([scales.view(np.uint8), integers.view(np.uint8)]).reshape(len(scales), -1)
        if name.endswith(("_q", "_k")):  # llama.cpp rotates adjacent pairs, not a head's halves
            rows = rows.reshape(-1, 2, 32, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
        stored_as = types.Q8_0 if integers.dtype == np.int8 else types.Q4_0
        writer.add_tensor(f"{gguf_name}.weight", rows, raw_dtype=stored_as)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return folder.with_suffix(".part").rename(path)
