"""Exchanges tensors with libraries: test_dlpack.py [NumPy] [Jax] [Torch] [TorchCuda] [CuPy]."""

import importlib
import importlib.util
import sys
import unittest
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

from binding import DTYPES, Case, Export, IngotError, checked, dims, ig, np, skip_suite

Array: TypeAlias = Any  # of the library under test
VIEWS: list[Callable[[Array], Array]] = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[9:-9],
    lambda x: x[9:-9, 1::3],
    lambda x: x[20, 1:],
    lambda x: x[20, 3, ...],
    lambda x: x[:0],
]


class Peer(Case):
    """What every library must pass."""

    module = "numpy"
    device_type = 1

    def setUp(self) -> None:
        super().setUp()
        self.peer = importlib.import_module(self.module)

    def to_peer(self, array: np.ndarray) -> Array:
        return self.peer.asarray(array)

    def to_numpy(self, array: Array) -> np.ndarray:
        return array

    def address(self, array: Array) -> int:
        return array.ctypes.data

    def give(self, tensor: int, versioned: bool = True) -> Array:
        return self.peer.from_dlpack(Export(tensor, self.device_type, versioned))

    def assert_same(self, array: Array, expected: np.ndarray) -> None:
        got = self.to_numpy(array)
        self.assertEqual((got.dtype, got.shape), (expected.dtype, expected.shape))
        self.assertEqual(got.tobytes(), expected.tobytes())

    def test_imports(self) -> None:
        for dtype in DTYPES:
            array = self.noise(dtype, (41, 37))
            for number, view in enumerate(VIEWS):
                with self.subTest(dtype=dtype, view=number):
                    tensor = self.take(view(self.to_peer(array)), versioned=number != 1)
                    self.assert_holds(tensor, view(array))
                    if dtype.kind in "iu":
                        self.assert_holds(ig.ig_add(tensor, tensor), np.array(view(array) * 2))

    def test_exports(self) -> None:
        for dtype in DTYPES:
            for shape in [(), (0, 3), (5, 7)]:
                array = self.noise(dtype, shape)
                for versioned in (True, False):
                    self.assert_same(self.give(self.tensor(array), versioned), array)

    def test_exports_views_in_place(self) -> None:
        array = self.noise("i4", (5, 7))
        tensor = self.tensor(array)
        view = self.give(ig.ig_slice_dim(ig.ig_permute(tensor, dims((1, 0))), 0, 2, 7, 2))
        self.assert_same(view, array.T[2::2])
        self.assertEqual(self.address(view), self.address(self.give(tensor)) + 8)
        self.assert_same(self.give(ig.ig_slice_dim(tensor, 0, 0, 5, -1)), array[::-1])

    def test_exports_random_views(self) -> None:
        for _ in range(200):
            array = self.noise("u1", (4, 6, 6))
            tensor = self.tensor(array)
            for _ in range(3):
                order = tuple(self.random.permutation(3).tolist())
                start, step = self.random.integers((0, 1), (2, 3)).tolist()
                array = array.transpose(order)[start::step]
                tensor = ig.ig_slice_dim(ig.ig_permute(tensor, dims(order)), 0, start, 999, step)
                if self.random.random() < 0.3:
                    array = array.reshape(array.shape[::-1])
                    tensor = ig.ig_reshape(tensor, dims(array.shape))
            for versioned in (True, False):
                self.assert_same(self.give(tensor, versioned), array)

    def test_a_round_trip_copies_nothing(self) -> None:
        whole = self.to_peer(self.noise("i2", (41, 37)))
        for view in VIEWS[:-1]:
            part = view(whole)
            back = self.give(self.take(part))
            self.assertEqual(self.address(back), self.address(part))
            self.assert_same(back, self.to_numpy(part))

    def test_an_export_outlives_its_context(self) -> None:
        array = self.noise("i4", (1 << 20,))
        tensor = self.tensor(array)
        doubled = self.give(ig.ig_add(tensor, tensor))
        self.free_context()
        self.assert_same(doubled + 1, array * 2 + 1)


class NumPy(Peer):
    def test_exports_are_read_only(self) -> None:
        self.assertFalse(self.give(self.tensor(np.arange(3))).flags.writeable)

    def test_negative_and_zero_strides(self) -> None:
        array = self.noise("i4", (5, 7))
        for view in (array[::-1, ::-2], np.broadcast_to(array[1], (3, 7))):
            self.assert_holds(self.take(view), view)

    def test_the_producer_lives_until_its_last_user_goes(self) -> None:
        array = np.arange(9)
        alive = weakref.ref(array)
        back = self.give(self.take(array))
        del array
        self.free_context()
        self.assertIsNotNone(alive())
        del back
        self.assertIsNone(alive())

    def test_refusals(self) -> None:
        with self.assertRaisesRegex(IngotError, "from_dlpack: .*type code 5"):
            self.take(np.zeros(2, "c8"))
        with self.assertRaisesRegex(IngotError, "from_dlpack: .*9"):
            self.take(np.zeros((1,) * 9))
        with self.assertRaisesRegex(IngotError, "from_dlpack: .*not aligned"):
            self.take(np.zeros(9, "u1")[1:].view("i4"))


class Jax(Peer):
    """It asks for DLPack 0.x, and has no views."""

    module = "jax"

    def setUp(self) -> None:
        super().setUp()
        self.jax, self.peer = self.peer, self.peer.numpy
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_platforms", "cpu")

    def to_numpy(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def address(self, array: Array) -> int:
        return array.unsafe_buffer_pointer()

    def test_exports_views_in_place(self) -> None:
        """Only dense ones, and JAX copies those that are not aligned."""
        array = self.noise("i4", (64, 256))
        tensor = self.tensor(array)
        rows = self.give(ig.ig_slice_dim(tensor, 0, 2, 60, 1))
        self.assertEqual(self.address(rows), self.address(self.give(tensor)) + 2048)
        flat = ig.ig_reshape(tensor, dims((array.size,)))
        self.assert_same(self.give(ig.ig_slice_dim(flat, 0, 1, 9999, 1)), array.ravel()[1:9999])

    def test_donation_leaves_the_tensor_as_it_was(self) -> None:
        array = self.noise("i4", (1 << 16,))
        tensor = self.tensor(array)
        increment = self.jax.jit(lambda x: x + 1, donate_argnums=0)
        self.assert_same(increment(self.give(tensor)), array + 1)
        self.assert_holds(tensor, array)


class Torch(Peer):
    module = "torch"

    def to_peer(self, array: np.ndarray) -> Array:
        return self.peer.from_numpy(array).to(self.device_name.decode())

    def to_numpy(self, array: Array) -> np.ndarray:
        return array.cpu().numpy()

    def address(self, array: Array) -> int:
        return array.data_ptr()

    def test_bf16(self) -> None:
        array = self.peer.arange(9, device=self.device_name.decode()).bfloat16()
        tensor = self.take(array)
        self.assertEqual(ig.ig_dtype_name(ig.ig_dtype_of(tensor)), b"bf16")
        self.assertTrue(self.give(tensor).equal(array))


class TorchCuda(Torch):
    device_name = b"cuda"
    device_type = 2

    def test_an_import_waits_for_other_streams(self) -> None:
        whole = self.peer.zeros(1 << 24, dtype=self.peer.int32, device="cuda")
        self.peer.cuda.synchronize()
        with self.peer.cuda.stream(self.peer.cuda.Stream()):
            for _ in range(500):
                whole += 1
            tensor = self.take(whole[1024:2048])
        self.assert_holds(tensor, np.full(1024, 500, "i4"))

    def test_a_whole_allocation(self) -> None:
        array = self.noise("u1", (32 << 20,))
        whole = self.to_peer(array)
        tensor = self.take(whole)
        self.assertEqual(self.address(self.give(tensor)), self.address(whole))
        ends = [ig.ig_slice_dim(tensor, 0, 0, -1, -1), ig.ig_slice_dim(tensor, 0, 1, 1 << 40, 1)]
        self.assert_holds(ig.ig_add(*ends), array[-2::-1] + array[1:])


class CuPy(Peer):
    module = "cupy"
    device_name = b"cuda"
    device_type = 2

    def to_numpy(self, array: Array) -> np.ndarray:
        return array.get()

    def address(self, array: Array) -> int:
        return array.data.ptr


def find_obstacle(suite: type[Peer]) -> str | None:
    if not importlib.util.find_spec(suite.module):
        return f"this Python has no {suite.module}"
    context = checked(ig.ig_context_new())
    device = ig.ig_device_get(context, suite.device_name)
    ig.ig_context_free(context)
    return None if device else ig.ig_error_message().decode()


if __name__ == "__main__":
    names = sys.argv[1:] or ["NumPy"]
    for name in names:
        if obstacle := find_obstacle(globals()[name]):
            skip_suite(obstacle)
    unittest.main(argv=[sys.argv[0], "-v", *names])
