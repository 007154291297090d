"""Compares loading, mapping and saving with NumPy's."""

import gzip
import io
import itertools
import os
import pickle
import threading
import unittest
import warnings
from pathlib import Path

from binding import DTYPES, Case, check, ig, np
from samples import DAMAGED, UNUSUAL, npy, plain

READERS = (ig.ig_load_npy, ig.ig_map_npy)
SHAPES = [(), (0,), (1,), (70,), (3, 0, 2), (5, 7), (2, 3, 4), (2, 1, 2, 3, 1, 2, 2, 3)]


def saved(array: np.ndarray, version: tuple[int, int] | None = None) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


class Npy(Case):
    count = 0

    def file(self, content: bytes) -> bytes:
        self.count += 1
        path = self.folder / f"{self.count}.npy"
        path.write_bytes(content)
        return bytes(path)

    def pipe(self, content: bytes) -> bytes:
        reading, writing = os.pipe()

        def feed() -> None:
            with open(writing, "wb") as stream:
                stream.write(content)

        threading.Thread(target=feed, daemon=True).start()
        self.addCleanup(os.close, reading)
        return b"/dev/fd/%d" % reading

    def assert_reads(self, content: bytes, expected: np.ndarray) -> None:
        for read in READERS:
            self.assert_holds(read(self.device, self.file(content)), expected)

    def assert_refused(self, path: bytes, cause: str) -> None:
        for read in READERS:
            self.assertIsNone(read(self.device, path))
            self.assertIn(path, ig.ig_error_message())
            self.assertIn(cause, ig.ig_error_message().decode())

    def test_reads_all_that_numpy_writes(self) -> None:
        versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
        for dtype, shape, byte_order, order in itertools.product(DTYPES, SHAPES, "<>", "CF"):
            with self.subTest(dtype=dtype, shape=shape, byte_order=byte_order, order=order):
                array = np.array(self.noise(dtype.newbyteorder(byte_order), shape), order=order)
                self.assert_reads(saved(array, next(versions)), array)

    def test_reads_unusual_files_as_numpy_does(self) -> None:
        for name, content in UNUSUAL.items():
            with self.subTest(name), warnings.catch_warnings(action="ignore"):
                array = np.load(io.BytesIO(content))
                self.assert_reads(content, array.view("u1") != 0 if array.dtype == bool else array)

    def test_reads_many_pieces(self) -> None:
        for dtype in ("u1", ">i2", ">f4", ">u8"):
            array = self.noise(dtype, (1_000_003,))
            self.assert_reads(saved(array), array)
        bools = self.noise("u1", (1_000_003,))
        self.assert_reads(npy(plain("'|b1'", str(bools.shape)), bools.tobytes()), bools != 0)

    def test_reads_one_array_after_another_from_a_pipe(self) -> None:
        arrays = [self.noise("u1", (3,)), self.noise(">i4", (700, 500)).T, self.noise("f8", ())]
        path = self.pipe(b"".join(map(saved, arrays)))
        for read, array in zip(itertools.cycle(READERS), arrays):
            self.assert_holds(read(self.device, path), array)
        self.assert_refused(path, "is empty")

    def test_a_loaded_file_may_change(self) -> None:
        array = self.noise("i4", (5000,))
        path = self.file(saved(array))
        tensor = ig.ig_load_npy(self.device, path)
        os.truncate(path, 0)
        self.assert_holds(tensor, array)

    def test_a_mapping_lasts_as_long_as_its_tensor(self) -> None:
        array = self.noise("i4", (5000,))
        path = self.file(saved(array))
        tensor = ig.ig_map_npy(self.device, path)
        check(ig.ig_save_npy(ig.ig_add(tensor, tensor), path))
        self.assert_holds(tensor, array)
        self.assert_holds(ig.ig_load_npy(self.device, path), array + array)
        self.assertIn(path, Path("/proc/self/maps").read_bytes())
        self.free_context()
        self.assertNotIn(path, Path("/proc/self/maps").read_bytes())

    def test_names_the_damage(self) -> None:
        for name, (content, cause) in DAMAGED.items():
            with self.subTest(name):
                self.assert_refused(self.file(content), cause)
        self.assert_refused(bytes(self.folder / "absent"), "No such file")
        self.assert_refused(bytes(self.folder), "Is a directory")

    def test_every_truncation(self) -> None:
        content = saved(self.noise("i2", (3,)), (2, 0))
        for length in range(1, len(content)):
            self.assert_refused(self.file(content[:length]), "is truncated")
            self.assertIsNone(ig.ig_load_npy(self.device, self.pipe(content[:length])))
            self.assertIn(b"is truncated", ig.ig_error_message())

    def test_names_other_formats_and_dtypes(self) -> None:
        archive = io.BytesIO()
        np.savez(archive, x=np.arange(3))
        self.assert_refused(self.file(archive.getvalue()), ".npz")
        self.assert_refused(self.file(pickle.dumps(np.arange(3))), "pickle")
        self.assert_refused(self.file(gzip.compress(saved(np.arange(3)))), "gzip")
        causes = {"O": "objects", "c8": "complex", "U3": "strings", "M8[s]": "times"}
        for dtype, cause in (causes | {"i4,f4": "structured", "g": "f16'"}).items():
            self.assert_refused(self.file(saved(np.zeros(2, dtype))), cause)

    def test_saves_the_bytes_that_numpy_does(self) -> None:
        # These take the header's length across a multiple of 64.
        long = [(0, 10**digits) + (1,) * ones for digits in range(13) for ones in range(7)]
        for dtype, shape in [*itertools.product(DTYPES, SHAPES), *(("i8", s) for s in long)]:
            with self.subTest(dtype=dtype, shape=shape):
                array, path = self.noise(dtype, shape), self.folder / "saved"
                check(ig.ig_save_npy(self.tensor(array), bytes(path)))
                self.assertEqual(path.read_bytes(), saved(array))
                path.unlink()


if __name__ == "__main__":
    unittest.main()
