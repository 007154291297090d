"""Makes files that the formats' packages would not.

As a program, `samples.py FORMAT FOLDER` fills the folder with seeds for that format's fuzzer.
"""

import json
import struct
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def npy(header: str, data: bytes = b"", version: int = 1, alignment: int = 64) -> bytes:
    length_bytes = 2 if version == 1 else 4
    text = header.encode()
    text += b" " * (-(8 + length_bytes + len(text) + 1) % alignment) + b"\n"
    prefix = b"\x93NUMPY" + bytes([version, 0]) + len(text).to_bytes(length_bytes, "little")
    return prefix + text + data


def plain(descr: str = "'<i2'", shape: str = "(2, 3)", order: str = "False") -> str:
    return f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}"


DATA = bytes(range(96))

# NumPy reads all of these.
UNUSUAL = {
    "python_2": npy(plain("u'<i2'", "(2L, 3L)"), DATA, alignment=16),
    "python_2_vector": npy(plain(shape="(3L,)"), DATA, alignment=16),
    "other_order_and_quotes": npy('{"shape":(2,3,),"fortran_order":True,"descr":">u4"}', DATA),
    "spaces": npy("{ 'descr' :\t'<f8' ,\n 'fortran_order' : False , 'shape' : ( 2 , ) }", DATA),
    "unaligned": npy(plain("'<i8'"), DATA, alignment=1),
    "bools": npy(plain("'|b1'", "(96,)"), DATA),
    "no_byte_order": npy(plain("'i4'"), DATA),
    "native_order": npy(plain("'=u8'"), DATA),
    "ordered_bytes": npy(plain("'>i1'"), DATA),
    "letter": npy(plain("'>d'"), DATA),
    "name": npy(plain("'uint16'"), DATA),
    "version_2": npy(plain(), DATA, version=2),
    "version_3": npy(plain(), DATA, version=3),
    "page_aligned": npy(plain(), DATA, alignment=4096),
    "rank_0": npy(plain(shape="()", order="True"), DATA),
    "empty": npy(plain(shape="(3, 0, 2)", order="True")),
}

# Each has what its message must say.
DAMAGED = {
    "no_bytes": (b"", "is empty"),
    "text": (b"1,2,3\n4,5,6\n", "is not a .npy file"),
    "version": (npy(plain(), DATA, version=4), "version 4.0"),
    "short": (npy(plain(), DATA[:11]), "has 139 bytes, but i16 [2, 3] needs 140"),
    "far_too_short": (npy(plain("'<f8'", f"({2**40},)")), "is truncated"),
    "long_header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "header of 4294967295 bytes"),
    "huge_size": (npy(plain(shape=f"({2**64 + 1},)"), DATA), "over 2^40"),
    "huge_product": (npy(plain(shape=f"({2**32}, 0, {2**32})")), "over 2^40"),
    "negative": (npy(plain(shape="(-1,)"), DATA), "a size of 0 or more"),
    "rank": (npy(plain(shape=str((1,) * 9)), DATA), "more than 8 dimensions"),
    "order": (npy(plain(order="0"), DATA), "True or False"),
    "missing": (npy("{'descr': '<i2', 'shape': ()}", DATA), "'fortran_order' is missing"),
    "repeated": (npy(plain(shape="(), 'shape': ()"), DATA), "'shape' is repeated"),
    "unknown": (npy(plain(shape="(), '\x1b[m': 1"), DATA), "'#[m' is unknown"),
    "unclosed": (npy("{'descr"), "a string at character 2"),
    "trailing": (npy(plain() + "\0", DATA), "only spaces"),
}


def safetensors_file(header: object, data: bytes = b"") -> bytes:
    return text(header if isinstance(header, bytes) else json.dumps(header).encode()) + data


def entry(start: int, end: int, shape: list | None = None, dtype: str = "U8") -> dict[str, object]:
    shape = [end - start] if shape is None else shape
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


def text(data: bytes) -> bytes:
    return struct.pack("<Q", len(data)) + data


def key(kind: int, value: bytes, name: bytes = b"k") -> bytes:
    return text(name) + struct.pack("<I", kind) + value


def gguf_file(
    tensors: Sequence[tuple[bytes, list[int], int, int]] = (),
    keys: Sequence[bytes] = (),
    data: bytes = b"",
    version: int = 3,
) -> bytes:
    """A tensor is its name, sizes, type and offset."""
    header = b"GGUF" + struct.pack("<IQQ", version, len(tensors), len(keys)) + b"".join(keys)
    for name, sizes, kind, offset in tensors:
        header += text(name) + struct.pack(f"<I{len(sizes)}QIQ", len(sizes), *sizes, kind, offset)
    return header + bytes(-len(header) % 32) + data


SEEDS: dict[str, Iterable[bytes]] = {
    "npy": [*UNUSUAL.values(), *(file for file, _ in DAMAGED.values())],
    "safetensors": [
        safetensors_file({"a": entry(0, 8, [2, 2], "F16"), "é\n😀": entry(8, 9, [], "BOOL")}, DATA),
        safetensors_file({"__metadata__": {"k": "v", "n": [1]}, "a": entry(1, 3, [4], "F4")}, DATA),
    ],
    "gguf": [
        gguf_file([(b"a", [2, 3], 0, 0), (b"b", [32], 8, 32), (b"c", [0], 99, 0)], data=DATA),
        gguf_file([(b"a", [1], 1, 0)], [key(4, b"\x08\0\0\0", b"general.alignment")], DATA),
        gguf_file(
            keys=[key(7, b"\2", b"b"), key(9, struct.pack("<IQIQ", 9, 1, 8, 1) + text(b"v"))]
        ),
    ],
}

if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(SEEDS[sys.argv[1]]):
        (folder / f"seed-{number}").write_bytes(content)
