"""Archives, against the safetensors and gguf packages."""

import ctypes as c
import json
import os
import struct
import unittest
from collections.abc import Callable, Sequence

from binding import DTYPES, Case, IngotError, Metadata, check, checked, ig, np, skip_suite
from samples import entry, gguf_file, key, safetensors_file, text

try:
    import gguf
    import safetensors
    import safetensors.numpy
except ImportError:
    skip_suite("this Python lacks safetensors or gguf; ./dev test installs them")

READERS = (ig.ig_archive_tensor, ig.ig_archive_map)
SHAPES = ((), (5,), (3, 0, 2), (2, 3, 4), (1,) * 8, (300, 300))
AWKWARD = ('a"b\\c/', "tab\tline\n\x01\x7f", "é日本😀", "", '"},"x":{', "\\u0041", "%s%n")


def listed(function: Callable, archive: int) -> list:
    count = c.c_size_t()
    return function(archive, c.byref(count))[: count.value]


def value_of(item: Metadata) -> object:
    if item.numbers:
        dtype = next(dtype for dtype, constant in DTYPES.items() if constant == item.dtype)
        data = c.string_at(item.numbers, item.count * dtype.itemsize)
        values = np.frombuffer(data, dtype).tolist()
    elif item.texts:
        values = [c.string_at(item.texts[i], item.lengths[i]).decode() for i in range(item.count)]
    else:
        values = [value_of(inner) for inner in item.arrays[: item.count]]
    return values if item.is_array else values[0]


def metadata_of(archive: int) -> dict[str, object]:
    return {item.key.decode(): value_of(item) for item in listed(ig.ig_archive_metadata, archive)}


def entries_of(archive: int) -> dict[str, tuple]:
    return {
        item.name.decode(): (item.format.decode(), tuple(item.shape.values[: item.shape.rank]))
        for item in listed(ig.ig_archive_entries, archive)
    }


class Archives(Case):
    def setUp(self) -> None:
        super().setUp()
        self.path = self.folder / "model"

    def open(self, content: bytes | None = None) -> int:
        if content is not None:
            self.path.write_bytes(content)
        return checked(ig.ig_archive_open(self.context, bytes(self.path)))

    def assert_has(self, archive: int, arrays: dict[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            for read in READERS:
                self.assert_holds(read(archive, name.encode(), self.device), array)

    def assert_refused(self, content: bytes | None, cause: str) -> None:
        with (
            self.subTest(content and content[:80]),
            self.assertRaisesRegex(IngotError, f'^archive_open: ".*model" .*{cause}'),
        ):
            self.open(content)

    def assert_fails_alone(self, archive: int, name: bytes, cause: str) -> None:
        for read in READERS:
            with self.assertRaisesRegex(IngotError, cause):
                checked(read(archive, name, self.device))
        self.assertEqual(ig.ig_archive_find(archive, name).contents.dtype, 0)
        self.assert_has(archive, {"good": np.uint8([7, 7])})

    def assert_prefixes_refused(self, content: bytes) -> None:
        for length in range(1, len(content)):
            self.assert_refused(content[:length], "truncated")


class Safetensors(Archives):
    def samples(self) -> dict[str, np.ndarray]:
        arrays = {
            f"{dtype}{shape}": self.noise(dtype, shape) for dtype in DTYPES for shape in SHAPES
        }
        return arrays | {name: self.noise("i2", (3,)) for name in AWKWARD}

    def save(self, tensors: list[tuple[bytes | None, int]], metadata: Sequence[bytes] = ()) -> None:
        names = (c.c_char_p * len(tensors))(*(name for name, _ in tensors))
        handles = (c.c_void_p * len(tensors))(*(tensor for _, tensor in tensors))
        pairs = (c.c_char_p * (len(metadata) + 1))(*metadata)
        check(ig.ig_save_safetensors(handles, names, len(tensors), pairs, bytes(self.path)))

    def test_reads_what_the_package_writes(self) -> None:
        arrays, metadata = self.samples(), dict(zip(AWKWARD, ("nul\0", *AWKWARD), strict=False))
        safetensors.numpy.save_file(arrays, self.path, metadata)
        archive = self.open()
        self.assert_has(archive, arrays)
        self.assertEqual(metadata_of(archive), metadata)
        theirs = safetensors.deserialize(self.path.read_bytes())
        self.assertEqual(
            entries_of(archive), {name: (v["dtype"], tuple(v["shape"])) for name, v in theirs}
        )

    def test_the_package_reads_what_is_saved(self) -> None:
        arrays = self.samples()
        tensors = [(name.encode(), self.tensor(array)) for name, array in arrays.items()]
        self.save(tensors, [word.encode() for name in AWKWARD for word in (name, name)])
        with safetensors.safe_open(self.path, "np") as saved:
            self.assertEqual(saved.metadata(), {name: name for name in AWKWARD})
            self.assertCountEqual(saved.keys(), arrays)
            for name, tensor in tensors:
                self.assert_holds(tensor, saved.get_tensor(name.decode()))

    def test_saves_nothing_and_bf16(self) -> None:
        self.save([])
        self.assertEqual(safetensors.numpy.load_file(self.path), {})
        archive = self.open(safetensors_file({"x": entry(0, 4, [2], "BF16")}, b"\x80\x3f\x00\xc0"))
        self.save([(b"y", ig.ig_archive_map(archive, b"x", self.device))])
        ((name, saved),) = safetensors.deserialize(self.path.read_bytes())
        self.assertEqual((name, saved["dtype"], saved["data"]), ("y", "BF16", b"\x80\x3f\x00\xc0"))

    def test_a_refused_save_leaves_the_old_file(self) -> None:
        x = self.tensor(np.uint8([1]))
        self.path.write_bytes(b"old")
        for tensors, metadata, cause in (
            ([(b"a", x), (b"b", x), (b"a", x)], (), '"a" comes twice'),
            ([(b"__metadata__", x)], (), "keeps the name"),
            ([(b"a", x), (b"caf\xe9", x)], (), "name 1 is not UTF-8"),
            ([(None, x)], (), "name 0 is NULL"),
            ([(b"a", x)], (b"k", b"1", b"k", b"2"), '"k" comes twice'),
            ([(b"a", x)], (b"k", b"\xed\xa0\x80"), "key 0 is not UTF-8"),
            ([(b"a", x)], (b"k",), "key 0 is NULL"),
        ):
            with self.assertRaisesRegex(IngotError, cause):
                self.save(tensors, metadata)
        self.assertEqual([path.read_bytes() for path in self.folder.iterdir()], [b"old"])

    def test_reads_what_other_writers_leave(self) -> None:
        """Escapes, spaces, other members, and data that is out of order and unaligned."""
        header = {name: entry(2 * i + 5, 2 * i + 7, [], "U16") for i, name in enumerate(AWKWARD)}
        header |= {"b": {"more": [{"dtype": 1}]} | entry(0, 3, dtype="BOOL"), "__metadata__": None}
        data = bytes([0, 1, 9, 0, 0]) + np.arange(len(AWKWARD), dtype="u2").tobytes()
        for padding in (b"", b" "):
            archive = self.open(
                safetensors_file(json.dumps(header, indent=1).encode() + padding, data)
            )
            self.assert_has(archive, {name: np.array(i, "u2") for i, name in enumerate(AWKWARD)})
            self.assert_has(archive, {"b": np.array([False, True, True])})
        odd = {"__metadata__": {"n": [1, "\n"], "half": "\ud83d!"}}
        self.assertEqual(
            metadata_of(self.open(safetensors_file(odd))), {"n": '[1, "\\n"]', "half": "\ufffd!"}
        )

    def test_a_tensor_that_ingot_lacks_fails_alone(self) -> None:
        header = {
            "good": entry(0, 2),
            "f8": entry(2, 4, dtype="F8_E4M3"),
            "deep": entry(4, 5, [1] * 9),
            "vast": entry(5, 5, [1 << 50, 0]),
        }
        archive = self.open(safetensors_file(header, bytes([7] * 5)))
        self.assert_fails_alone(
            archive, b"f8", '"f8" as F8_E4M3, and it has a dtype that Ingot lacks'
        )
        self.assert_fails_alone(archive, b"deep", "over 8 dimensions")
        self.assert_fails_alone(archive, b"vast", r"over 2\^40 elements")
        with self.assertRaisesRegex(IngotError, 'has no tensor "bad"'):
            checked(ig.ig_archive_tensor(archive, b"bad", self.device))

    def test_damage_is_named(self) -> None:
        self.assert_prefixes_refused(safetensors.numpy.save({"x": np.arange(3)}))
        one = json.dumps(entry(0, 0)).encode()
        for header, cause in (
            ({"a": entry(0, 4), "b": entry(3, 6)}, '"a" and "b" overlap'),
            ({"a": entry(0, 1 << 39)}, '"a" passes the end'),
            ({"a": entry(0, (1 << 63) - 1, [1], "F4")}, "passes the end of any file"),
            ({"a": entry(0, 4, [2], "F32")}, r"not the size of F32 \[2\]"),
            ({"a": entry(0, 0, [1 << 32, 1 << 32])}, "not the size of"),
            ({"a": entry(4, 2, [2])}, "lacks two offsets"),
            ({"a": entry(0, 1 << 64, [2])}, "lacks two offsets"),
            *(({"a": entry(0, 2, [size])}, "lacks a shape") for size in (-2, 2.0, "2", [2])),
            ({"a": 1}, "lacks a dtype"),
            ({"a\0b": entry(0, 1)}, "a NUL"),
            ({"__metadata__": []}, "lacks an object"),
            ([], "not a JSON object"),
            (b'{"a":%s,"\\u0061":%s}' % (one, one), '"a" comes twice'),
            (b'{"a":' + b"[" * 10**6 + b"]" * 10**6 + b"}", "nests over"),
        ):
            self.assert_refused(safetensors_file(header, bytes(8)), cause)
        self.assert_refused(struct.pack("<Q", 1 << 63) + b"{}", "the limit is 100000000")

    def test_malformed_json_is_refused(self) -> None:
        for header in (
            b"",
            b"{",
            b"{}{}",
            b"{}\0",
            b'{"a"}',
            b'{"a":}',
            b'{"a":1,}',
            b'{"a":1 "b":2}',
            b'{"a":[1 2]}',
            b'{"a":["b":2]}',
            b'{"a":"b":"c"}',
            b'{"a":[]:1}',
            b'{"\\x":1}',
            b"{'a':1}",
        ):
            self.assert_refused(safetensors_file(header), "JSON is malformed")

    def test_other_files_are_named(self) -> None:
        for content, cause in (
            (
                b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
                "Git LFS pointer",
            ),
            (b"", "is empty"),
            (b"PK\3\4\0\0\x08\x08\0\0", "zip archive"),
            (b"<!DOCTYPE html>", "web page"),
            (b'{\n  "metadata": {}}', "is JSON"),
            (b"\x93NUMPY\1\0v\0", "ig_load_npy"),
            (b"some other text", "neither safetensors nor GGUF"),
        ):
            self.assert_refused(content, cause)
        self.path.unlink()
        self.assert_refused(None, "No such file")
        os.mkfifo(self.path)
        self.assert_refused(None, "is a pipe")
        self.path.unlink()
        self.path.mkdir()
        self.assert_refused(None, "is a folder")


class Gguf(Archives):
    def write(self, writer: gguf.GGUFWriter) -> None:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def test_reads_every_type_of_tensor(self) -> None:
        plain = {
            "F32": "f4",
            "F16": "f2",
            "F64": "f8",
            "I8": "i1",
            "I16": "i2",
            "I32": "i4",
            "I64": "i8",
        }
        for alignment in (8, 4096):
            writer, arrays, entries = gguf.GGUFWriter(self.path, "test"), {}, {}
            writer.add_custom_alignment(alignment)
            for kind, (elements, size) in gguf.GGML_QUANT_SIZES.items():
                blocks = self.noise("u1", (2, 3, 5, size))
                writer.add_tensor(kind.name, blocks.reshape(2, 3, -1), raw_dtype=kind)
                entries[kind.name] = (kind.name, (2, 3, 5 * elements))
                arrays[kind.name] = (
                    blocks.view(plain[kind.name])[..., 0] if kind.name in plain else blocks
                )
            self.write(writer)
            archive = self.open()
            self.assertEqual(list(entries_of(archive).items()), list(entries.items()))
            brains = ig.ig_archive_tensor(archive, b"BF16", self.device)
            self.assertEqual(ig.ig_dtype_name(ig.ig_dtype_of(brains)), b"bf16")
            del arrays["BF16"]
            self.assert_has(archive, arrays)

    def test_reads_every_type_of_value(self) -> None:
        numbers = {
            "uint8": 255,
            "int8": -128,
            "uint16": 65535,
            "int16": -3,
            "uint32": 2**32 - 1,
            "int32": -5,
            "uint64": 2**63,
            "int64": -(2**62),
            "float32": 0.5,
            "float64": 0.1,
            "bool": True,
        }
        others = {
            "string": "é\0😀",
            "texts": ["", "a\0b", "x" * 50000],
            "counts": list(range(9000)),
            "nested": [[1, 2], ["a"], [[0.25]]],
        }
        writer = gguf.GGUFWriter(self.path, "test")
        for name, value in (numbers | others).items():
            getattr(writer, f"add_{name}", writer.add_array)(name, value)
        self.write(writer)
        archive = self.open()
        self.assertEqual(metadata_of(archive), {"general.architecture": "test"} | numbers | others)
        for name in (*numbers, *others, "absent"):
            self.assertEqual(ig.ig_archive_number(archive, name.encode(), 7), numbers.get(name, 7))
        self.assertEqual(ig.ig_archive_text(archive, b"general.architecture", None), b"test")
        self.assertEqual(ig.ig_archive_text(archive, b"texts", b"none"), b"none")

    def test_an_unknown_type_fails_alone(self) -> None:
        content = gguf_file(
            [(b"new", [9], 999, 0), (b"good", [1], 24, 32)], data=bytes([7] * 34), version=2
        )
        archive = self.open(content)
        with self.assertRaisesRegex(IngotError, '"new" as type 999'):
            checked(ig.ig_archive_tensor(archive, b"new", self.device))
        self.assert_has(archive, {"good": np.int8([7])})

    def test_damage_is_named(self) -> None:
        def with_key(*arguments: int | bytes) -> bytes:
            return gguf_file(keys=[key(*arguments)])

        whole = gguf_file([(b"x", [2], 0, 0)], [key(8, text(b"v"))], bytes(8))
        self.assert_prefixes_refused(whole)
        for content, cause in (
            (
                gguf_file([(b"a", [9], 0, 0), (b"b", [1], 0, 32)], data=bytes(64)),
                '"a" and "b" overlap',
            ),
            (gguf_file([(b"a", [1 << 30], 0, 0)]), '"a" passes the end'),
            (gguf_file([(b"a", [1], 0, 2**64 - 32)]), "passes the end of any file"),
            (gguf_file([(b"a", [1 << 32] * 2, 0, 0)]), "passes the end of any file"),
            (gguf_file([(b"a", [1 << 63], 0, 0)]), "negative size"),
            (gguf_file([(b"a", [1] * 8, 0, 0)]), "8 dimensions"),
            (gguf_file([(b"a", [33], 8, 0)], data=bytes(99)), "not whole blocks of 32"),
            (gguf_file([(b"a", [0], 0, 0)] * 2), '"a" comes twice'),
            (b"GGUF" + struct.pack("<IQQ", 3, 1 << 60, 0), f"claims {1 << 60} tensors"),
            (b"GGUF" + struct.pack("<IQQ", 3, 0, 1 << 60), f"claims {1 << 60} keys"),
            (b"GGUF" + struct.pack("<IQQ", 3, 10**6, 0), "too few for the 1000000 tensors"),
            (with_key(8, struct.pack("<Q", 2**64 - 1)), "bytes of text"),
            *(
                (with_key(9, struct.pack("<IQ", kind, 1 << 61)), f"claims {1 << 61}")
                for kind in (8, 9, 10)
            ),
            (with_key(9, struct.pack("<IQ", 9, 1) * 99), "nest over 8 deep"),
            (with_key(13, b"\0"), "unknown type 13"),
            *(
                (with_key(4, struct.pack("<I", n), b"general.alignment"), "power of two")
                for n in (0, 24)
            ),
            (gguf_file(version=1), "version 1"),
            (gguf_file(version=3 << 24), "big-endian"),
        ):
            self.assert_refused(content, cause)


if __name__ == "__main__":
    unittest.main()
