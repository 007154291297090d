"""Compares ig_print with NumPy's print."""

import itertools
import unittest

from binding import DTYPES, Case, check, ig, libc, np

SHAPES = [
    *[(), (0,), (2, 0), (1,), (7,), (100,), (1000,), (1001,), (3, 40), (2, 3, 30), (40, 40)],
    *[(6, 200), (7, 1, 200), (11, 11, 11), (7, 2, 8, 3, 7), (2, 1, 2, 7, 1, 2, 8, 9)],
]
FLOATS = [dtype for dtype in DTYPES if dtype.kind == "f"]


class Print(Case):
    maxDiff = 2000

    def assert_prints(self, array: np.ndarray) -> None:
        path = self.folder / "text"
        stream = libc.fopen(bytes(path), b"w")
        check(ig.ig_print(self.tensor(array), stream))
        libc.fclose(stream)
        with np.errstate(all="ignore"):
            self.assertEqual(path.read_text(), f"{array!s}\n")
        path.unlink()

    def test_every_dtype_and_shape(self) -> None:
        for dtype, shape in itertools.product(DTYPES, SHAPES):
            with self.subTest(dtype=dtype, shape=shape):
                self.assert_prints(self.noise(dtype, shape))
                self.assert_prints(np.asarray(self.random.integers(1, 99, shape) / 8).astype(dtype))

    def test_every_width_wraps(self) -> None:
        for digits, rank in itertools.product(range(19), range(8)):
            self.assert_prints(np.full((1,) * rank + (40,), 10**digits))

    def test_floats_of_every_size(self) -> None:
        for dtype, power, places in itertools.product(FLOATS, range(-7, 18), (0, 2, 7, 12)):
            values = self.random.uniform(-9, 9, 12).round(places) * 10.0**power
            with np.errstate(over="ignore"):
                self.assert_prints(values.astype(dtype))
                self.assert_prints(np.array(values[0], dtype))

    def test_floats_at_the_edges(self) -> None:
        edges = [0, -0.0, np.nan, np.inf, -np.inf, 1e-4, 0.1, 1, 1000, 999999, 1e6, 1e8, 1e16]
        edges += [0.999999999, 9.999999999e-10, 1 / 3, 2.0**-9, 1e100, 5e-324, 1e-45]
        for dtype in FLOATS:
            with np.errstate(over="ignore"):
                values = np.array(edges, dtype)
            for pair in itertools.combinations_with_replacement(values, 2):
                self.assert_prints(np.array(pair))
            for value in values:
                self.assert_prints(np.array(value))
            info = np.finfo(dtype)
            for power in range(info.minexp - info.nmant, info.maxexp):
                self.assert_prints(np.array(2.0**power, dtype))


if __name__ == "__main__":
    unittest.main()
