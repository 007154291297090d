"""Exchanges columns with pyarrow, Polars and DuckDB, through Arrow's C data interface."""

import ctypes as c
import unittest

from binding import (
    DTYPES,
    POINTER,
    Case,
    IngotError,
    check,
    checked,
    ig,
    np,
    python,
    scope,
    skip_suite,
)

try:
    import duckdb
    import polars as pl
    import pyarrow as pa
except ImportError as error:
    skip_suite(f"this Python has no {error.name}")


class Array(c.Structure):
    _fields_ = (
        *((name, c.c_int64) for name in ("length", "nulls", "offset", "buffer_count", "children")),
        ("buffers", c.POINTER(POINTER)),
        *((name, POINTER) for name in ("child_list", "dictionary", "release", "owner")),
    )


class Lent:
    """An export of Ingot's, as Arrow's PyCapsule interface offers it."""

    def __init__(self, tensor: int, valid: int | None = None) -> None:
        self.schema, self.array = (c.c_int64 * 9)(), Array()
        check(ig.ig_to_arrow(tensor, valid, self.schema, c.byref(self.array)))

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return (
            python.PyCapsule_New(c.addressof(self.schema), b"arrow_schema", None),
            python.PyCapsule_New(c.addressof(self.array), b"arrow_array", None),
        )


class Arrow(Case):
    def take_column(
        self, column: pa.Array, with_validity: bool = True, **overrides: int
    ) -> tuple[int, int | None]:
        capsules = column.__arrow_c_array__()
        schema = python.PyCapsule_GetPointer(capsules[0], b"arrow_schema")
        array = Array.from_address(python.PyCapsule_GetPointer(capsules[1], b"arrow_array"))
        for field, value in overrides.items():
            setattr(array, field, value)
        valid = POINTER()
        place = c.byref(valid) if with_validity else None
        tensor = ig.ig_from_arrow(self.context, schema, c.byref(array), place)
        self.assertEqual(bool(array.release), not tensor, "only a success moves the array")
        return checked(tensor), valid.value

    def test_every_dtype_at_every_offset_goes_both_ways(self) -> None:
        for dtype in DTYPES:
            values, valid = self.noise(dtype, (5000,)), self.noise("bool", (5000,))
            whole = pa.array(values, mask=~valid)
            for start, end in [(0, 5000), (7, 7), (8, 9), *((k, 4000 + 3 * k) for k in range(18))]:
                tensor, validity = self.take_column(whole[start:end])
                self.assert_holds(validity, valid[start:end])
                back = pa.array(Lent(tensor, validity))
                back.validate(full=True)
                self.assertEqual(back.type, whole.type)
                self.assertEqual(back.null_count, np.sum(~valid[start:end]))
                kept = back.drop_null().to_numpy(zero_copy_only=False)
                self.assertEqual(kept.tobytes(), values[start:end][valid[start:end]].tobytes())

    def test_nothing_is_copied(self) -> None:
        column = pa.array(np.arange(1000))
        tensor, _ = self.take_column(column[5:], with_validity=False)
        back = pa.array(Lent(ig.ig_slice_dim(tensor, 0, 2, 9, 1)))
        self.assertEqual(back.buffers()[1].address, column.buffers()[1].address + 7 * 8)
        self.assertIsNone(back.buffers()[0])

    def test_strided_views_and_unaligned_buffers_are_copied(self) -> None:
        values = np.arange(100)
        for start, end, step in [(1, 90, 3), (0, 100, -1)]:
            view = ig.ig_slice_dim(self.tensor(values), 0, start, end, step)
            self.assertEqual(pa.array(Lent(view)).to_pylist(), list(values[start:end][::step]))
        shifted = pa.py_buffer(b"x" + values.tobytes())[1:]
        tensor, _ = self.take_column(pa.Array.from_buffers(pa.int64(), 100, [None, shifted]))
        self.assert_holds(tensor, values)

    def test_memory_goes_back_with_its_last_user(self) -> None:
        before = pa.total_allocated_bytes()
        with scope(self.context):
            tensor, validity = self.take_column(pa.array([1, None, 3] * 1000))
            back = pa.array(Lent(tensor, validity))
        self.free_context()
        self.assertGreater(pa.total_allocated_bytes(), before)
        self.assertEqual(back.to_pylist(), [1, None, 3] * 1000)
        del back
        self.assertEqual(pa.total_allocated_bytes(), before)

    def test_nulls_are_never_dropped(self) -> None:
        column = pa.array([1, None, 3, None, 5, 6])
        for counted in ({}, {"nulls": -1}):
            with self.assertRaisesRegex(IngotError, "from_arrow: 2 of the 6 elements are null"):
                self.take_column(column, with_validity=False, **counted)
            tensor, _ = self.take_column(column[4:], with_validity=False, **counted)
            self.assert_holds(tensor, np.array([5, 6]))

    def test_other_types_are_refused_by_name(self) -> None:
        refused = {
            "string": pa.array(["a"]),
            "date": pa.array([1], pa.date32()),
            "timestamp": pa.array([1], pa.timestamp("us")),
            "decimal": pa.array([1], pa.decimal128(9, 2)),
            "list": pa.array([[1]]),
            "struct": pa.array([{"a": 1}]),
            "null": pa.nulls(3),
            "dictionary": pa.array([1]).dictionary_encode(),
            "extension type arrow.bool8": pa.array([1], pa.int8()).cast(pa.bool8()),
        }
        for name, column in refused.items():
            with self.assertRaisesRegex(IngotError, f"from_arrow: .*{name}"):
                self.take_column(column)

    def test_damaged_arrays_are_refused(self) -> None:
        for damage in ({"length": -1}, {"offset": 1 << 62}, {"buffer_count": 3}, {"nulls": 1}):
            with self.assertRaisesRegex(IngotError, "check the array's producer"):
                self.take_column(pa.array([1, 2]), **damage)

    def test_exports_are_columns(self) -> None:
        line = self.tensor(np.arange(4))
        for problem, arguments in {
            "rank 1": (self.tensor(np.zeros((2, 2))),),
            "their shape": (line, self.tensor(np.ones(3, bool))),
            "bool": (line, line),
        }.items():
            with self.assertRaisesRegex(IngotError, f"to_arrow: .*{problem}"):
                Lent(*arguments)

    def test_polars(self) -> None:
        series = pl.Series([None if k % 7 == 0 else k for k in range(100)], dtype=pl.Int32)[3:]
        tensor, validity = self.take_column(series.to_arrow())
        self.assertTrue(pl.Series(Lent(ig.ig_add(tensor, tensor), validity)).equals(series * 2))

    def test_duckdb(self) -> None:
        query = "select if(range % 3 = 0, null, range) as x, range % 2 = 0 as even from range(5000)"
        with duckdb.connect() as database:
            given = database.sql(query).to_arrow_table().combine_chunks()
            columns = [pa.array(Lent(*self.take_column(each.chunk(0)))) for each in given.columns]
            database.register("lent", pa.table(columns, given.column_names))
            totals = "select sum(x), count(x), count_if(even) from "
            self.assertEqual(
                database.sql(totals + "lent").fetchall(),
                database.sql(f"{totals} ({query})").fetchall(),
            )


if __name__ == "__main__":
    unittest.main()
