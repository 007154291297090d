"""Writes extended.cases, with values from NumPy 2: python3 make_extended.py > extended.cases"""

import math
from collections.abc import Callable, Sequence

import numpy as np

Array = np.ndarray
INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
UPDATES = {"set": None, "add": np.add, "min": np.minimum, "max": np.maximum}
TYPES = {name: np.dtype(f"{name[0]}{int(name[1:]) // 8}") for name in [*INTEGERS, "f32", "f64"]}
TYPES["bool"] = np.dtype(bool)
NAMES = {dtype: name for name, dtype in TYPES.items()}
generator = np.random.default_rng(1)


def listed(sizes: Sequence[int]) -> str:
    return f"[{','.join(map(str, sizes))}]"


def written(x: Array) -> str:
    values = x.astype(np.uint8) if x.dtype == bool else x
    return " ".join([NAMES[x.dtype], listed(x.shape), *map(str, values.ravel().tolist())])


def data(name: str, x: Array) -> Array:
    print(f"{name} = data {written(x)}")
    return x


def check(op: str, expected: Array) -> None:
    print(f"r = {op}\nexpect r {written(np.asarray(expected))}")


def sample(dtype: str, *shape: int) -> Array:
    """Half are extreme values, which also makes ties."""
    if dtype not in INTEGERS:
        return generator.integers(0, 2 if dtype == "bool" else 99, shape).astype(TYPES[dtype])
    low, high = np.iinfo(TYPES[dtype]).min, np.iinfo(TYPES[dtype]).max
    extremes = np.array([low, low + 1, 0, 1, high - 1, high, -1 if low else 2], TYPES[dtype])
    spread = generator.integers(low, high, shape, TYPES[dtype], endpoint=True)
    return np.where(generator.random(shape) < 0.5, generator.choice(extremes, shape), spread)


def exact(function: Callable[..., int], dtype: str, *operands: Array) -> Array:
    """Applies a function of Python's integers, and wraps."""
    whole = np.frompyfunc(function, len(operands), 1)(*(x.astype(object) for x in operands))
    return (whole % 2**64).astype(np.uint64).astype(TYPES[dtype])


def truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def arithmetic(dtype: str) -> None:
    bits = int(dtype[1:])
    x, y = data("x", sample(dtype, 24)), sample(dtype, 24)
    y = data("y", np.where(y == 0, 3, y))
    check("floor_div x y", x // y)
    for divisor in [7, 16, -1, -5] if dtype[0] == "i" else [7, 16]:
        check(f"floor_div x {divisor}", x // divisor)
    check("sub 100 x", 100 - x)
    check("div 100 y", exact(lambda b: truncated(100, b), dtype, y))
    check("popcount x", np.bitwise_count(x.view(f"u{bits // 8}")).astype(x.dtype))
    check("leading_zeros x", exact(lambda a: bits - (a % 2**bits).bit_length(), dtype, x))
    for power in [2 ** (bits - 1), 2**bits - 1, 2**63 + 3]:
        check(f"powi x {power}", exact(lambda a, power=power: pow(a, power, 2**64), dtype, x))
    print("z = mul y 0\nr = floor_div x z\nfault r\nr = div 1 z\nfault r")


def shapes(dtype: str) -> None:
    x, y = data("x", sample(dtype, 2, 1, 3)), data("y", sample(dtype, 2, 1, 3))
    check("squeeze x -2", x.squeeze(-2))
    check("unsqueeze x -1", np.expand_dims(x, -1))
    check("stack 2 x y x", np.stack([x, y, x], 2))
    for part, expected in enumerate(np.split(x, [1, 1], 2)):
        check(f"split x 2 [1,0,2] {part}", expected)
    for dim, shift in [(2, 1), (2, -7), (0, 4), (-1, -(2**63))]:
        check(f"roll x {dim} {shift}", np.roll(x, shift % x.shape[dim], dim))
    for before, after in [((1, 0, 2), (0, 1, 1)), ((0, 0, 7), (0, 0, 4)), ((0, 0, 0), (0, 0, 0))]:
        widths, arguments = (
            list(zip(before, after, strict=True)),
            f"x {listed(before)} {listed(after)}",
        )
        check(f"pad {arguments} 1", np.pad(x, widths, constant_values=1))
        check(f"pad_edge {arguments}", np.pad(x, widths, "edge"))
        check(f"pad_wrap {arguments}", np.pad(x, widths, "wrap"))


def reductions(dtype: str) -> None:
    x = data("x", sample(dtype, 2, 3, 1, 4))
    for dims in [(0, 3), (1, 0), (-1, 1), (0, 2), ()]:
        over, arguments = {"axis": dims, "keepdims": True}, f"x {listed(dims)}"
        check(f"sum_dims {arguments} i64", x.sum(dtype=np.int64, **over))
        check(f"prod_dims {arguments} u16", x.prod(dtype=np.uint16, **over))
        for name in ["max", "min", "any", "all"]:
            check(f"{name}_dims {arguments}", getattr(x, name)(**over))
        if dtype != "bool":
            count = np.array(math.prod(x.shape[dim] for dim in dims))
            check(
                f"mean_dims {arguments}",
                exact(truncated, dtype, x.astype(object).sum(**over), count),
            )


def updated(x: Array, places: tuple[Array, ...], y: Array, update: str) -> Array:
    result, accumulate = x.copy(), UPDATES[update]
    if accumulate:
        accumulate.at(result, places, y)
    else:
        result[places] = y
    return result


def indexing(dtype: str) -> None:
    index_type = TYPES[dtype if dtype in INTEGERS else "i32"]
    x, y = data("x", sample(dtype, 3, 4, 2)), data("y", sample(dtype, 6, 2))
    i = data("i", generator.integers(0, 4, (2, 6, 2), index_type))
    t = data("t", generator.integers(0, (3, 2), (6, 2), index_type))
    u = data("u", generator.integers(0, (3, 4, 2), (2, 2, 3), index_type))
    rows, _, columns = np.indices(i.shape)
    for update in ["set"] if dtype[0] == "f" else UPDATES:
        check(f"scatter x 1 i y {update}", updated(x, (rows, i, columns), y, update))
        check(f"scatter_nd x t y {update}", updated(x, tuple(t.T), y, update))
    check("gather_nd x t", x[tuple(t.T)])
    check("gather_nd x u", x[u[..., 0], u[..., 1], u[..., 2]])
    check("bincount i 6", np.bincount(i.ravel().astype(np.int64), minlength=6))
    mask = data("m", sample("bool", 4, 1))
    check("mask_select x m", x[np.broadcast_to(mask, x.shape)])
    check("nonzero x", np.argwhere(x))


def order(dtype: str) -> None:
    x = data("x", sample(dtype, 7, 2, 2))
    for name, keys in [("topk", ~x), ("bottomk", x)]:
        places = np.argsort(keys, 0, kind="stable")[:4]
        print(f"v i = {name}_with_indices x 0 4")
        print(f"expect v {written(np.take_along_axis(x, places, 0))}\nexpect i {written(places)}")
    check("bottomk x -1 1", x.min(-1, keepdims=True))
    check("argbottomk x 1 2", np.argsort(x, 1, kind="stable"))
    check("unique x", np.unique(x))
    line, rows = (
        data("line", np.sort(sample(dtype, 13))),
        data("rows", np.sort(sample(dtype, 2, 8))),
    )
    values = data("values", sample(dtype, 2, 6))
    for side in ["left", "right"]:
        check(f"searchsorted line x {side}", np.searchsorted(line, x, side))
        by_row = [np.searchsorted(*pair, side) for pair in zip(rows, values, strict=True)]
        check(f"searchsorted rows values {side}", np.array(by_row))


def philox(counter: int, seed: int, upper: bool = False) -> int:
    """The first or last two words of Philox4x32-10. NumPy has only the 4x64 form."""
    a, b, c, d = counter % 2**32, counter >> 32, 0, 0
    for step in range(10):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a = (second >> 32 ^ b ^ seed + step * 0x9E3779B9) % 2**32
        c = (first >> 32 ^ d ^ (seed >> 32) + step * 0xBB67AE85) % 2**32
        b, d = second % 2**32, first % 2**32
    return d << 32 | c if upper else b << 32 | a


def random(dtype: str) -> None:
    seed, places = 0xFEDCBA9876543210, np.arange(18).reshape(2, 9)
    limits = np.iinfo(TYPES[dtype])

    def uniform(place: int, low: int, high: int) -> int:
        finer = philox(place, seed, True) & (-1 if high - low > 2**32 else -(2**32))
        return low + ((philox(place, seed) << 64 | finer) * (high - low) >> 128)

    def normal(place: int) -> int:
        u, angle = divmod(philox(place, seed), 2**32)
        radius = math.sqrt(-2 * math.log((u | 1) / 2**32))
        value = round(20.25 - 60 * radius * math.cos(math.pi * angle / 2**32))
        return min(max(value, limits.min), limits.max)

    check(f"random {dtype} [2,9] {seed}", exact(lambda i: philox(i, seed), dtype, places))
    for low, high in [(3, 10), (limits.min, limits.max), (limits.max // 3, limits.max)]:
        expected = exact(uniform, dtype, places, np.array(low), np.array(high))
        check(f"random_uniform {dtype} [2,9] {low} {high} {seed}", expected)
    hits = exact(lambda i: int(philox(i, seed) < 2**62), dtype, places)
    check(f"random_bernoulli {dtype} [2,9] 0.25 {seed}", hits)
    check(f"random_normal {dtype} [2,9] 20.25 60 {seed}", exact(normal, dtype, places))


def empty(dtype: str) -> None:
    x, line = data("x", sample(dtype, 2, 0, 3)), data("line", sample(dtype, 0))
    one, none = data("one", np.ones((), TYPES[dtype])), data("none", np.zeros(5, TYPES[dtype]))
    check("roll x 1 5", x)
    check("pad x [0,1,0] [0,0,1] 1", np.pad(x, [(0, 0), (1, 0), (0, 1)], constant_values=1))
    check("pad_wrap x [1,0,0] [0,0,4]", np.pad(x, [(1, 0), (0, 0), (0, 4)], "wrap"))
    check("sum_dims x [0,1] i64", x.sum((0, 1), np.int64, keepdims=True))
    check("max_dims x [0,2]", x.max((0, 2), keepdims=True))
    check("stack 0 one one", np.stack([one, one]))
    check("bincount x 2", np.zeros(2, np.int64))
    check("searchsorted line none left", np.searchsorted(line, none))
    for name, operand in [("x", x), ("one", one), ("none", none)]:
        check(f"nonzero {name}", np.argwhere(operand))
        check(f"unique {name}", np.unique(operand))
        print(f"m = greater {name} 0")
        check(f"mask_select {name} m", operand[operand > 0])


def noise(name: str, dtype: str, shape: Sequence[int], seed: int, modulus: int) -> Array:
    print(f"{name} = noise {dtype} {listed(shape)} {seed} {modulus}")
    z = seed + np.arange(1, math.prod(shape) + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    z ^= z >> 31
    return (z % modulus if modulus else z).astype(TYPES[dtype]).reshape(shape)


def check_sum(op: str, expected: Array) -> None:
    """Checks a large result by its sum under random weights."""
    print(f"v = {op}\nv = cast v u64")
    weights = noise("w", "u64", expected.shape, 9, 0)
    print("v = mul v w")
    check("sum v u64", (expected.astype(np.uint64) * weights).sum().reshape(1))


def large(dtype: str) -> None:
    x, m = noise("x", dtype, (67, 41, 53), 1, 0), noise("m", "bool", (67, 41, 53), 2, 2)
    t, y = noise("t", dtype, (3001, 2), 3, 41), noise("y", dtype, (3001, 53), 4, 0)
    print("s = unique y")
    check_sum("searchsorted s x right", np.searchsorted(np.unique(y), x, "right"))
    check_sum("mask_select x m", x[m])
    check_sum("nonzero m", np.argwhere(m))
    print("few = lower x 3")
    check_sum("nonzero few", np.argwhere(x < 3))
    check_sum("unique x", np.unique(x))
    check_sum("sum_dims x [0,2] i64", x.sum((0, 2), np.int64, keepdims=True))
    check_sum("pad_wrap x [1,2,3] [3,2,60]", np.pad(x, [(1, 3), (2, 2), (3, 60)], "wrap"))
    check_sum("gather_nd x t", x[tuple(t.T)])
    check_sum("bincount t 41", np.bincount(t.ravel().astype(np.int64)))
    for update in UPDATES:
        check_sum(f"scatter_nd x t y {update}", updated(x, tuple(t.T), y, update))


def fixed_point(dtype: str) -> None:
    bits, limits = int(dtype[1:]), np.iinfo(TYPES[dtype])
    x, y = sample(dtype, 24), sample(dtype, 24)
    x[:2] = y[:2] = [limits.min, limits.max]
    x, y = data("x", x), data("y", y)
    ops: dict[str, Callable[[int, int], int]] = {
        "mul_high": lambda a, b: a * b >> bits,
        "rounding_right_shift": lambda a, b: (2 * a + 2 ** (b % bits)) >> (b % bits + 1),
    }
    if dtype in ["i8", "i16", "i32"]:
        ops["rounding_doubling_mul"] = lambda a, b: min(
            (2 * a * b + 2 ** (bits - 1)) >> bits, limits.max
        )
    for name, op in ops.items():
        check(f"{name} x y", exact(op, dtype, x, y))
        amounts, factors = [0, 1, 3, bits - 1, bits + 2], [limits.min, 77, limits.max]
        for number in amounts if "shift" in name else factors:
            check(f"{name} x {number}", exact(op, dtype, x, np.array(number)))
    for to in INTEGERS:
        bounds = np.iinfo(TYPES[to])
        held = x.astype(object).clip(bounds.min, bounds.max)
        check(f"cast_saturating x {to}", held.astype(TYPES[to]))
    for to in ["bool", "f64"]:
        check(f"cast_saturating x {to}", x.astype(TYPES[to]))


def bitcasts(dtype: str) -> None:
    """The memory of x is shared, and the bits of its pending mirror image are computed."""
    x = data("x", sample(dtype, 2, 16 // TYPES[dtype].itemsize))
    none = data("none", sample(dtype, 3, 0))
    print("mirrored = flip x [1]")
    for name, operand in [("x", x), ("mirrored", x[:, ::-1].copy())]:
        for to, viewed in TYPES.items():
            expected = operand.view(np.uint8) != 0 if to == "bool" else operand.view(viewed)
            check(f"bitcast {name} {to}", expected)
    print("pending = flip none [0]")
    for name in ["none", "pending"]:
        check(f"bitcast {name} u16", none.view(np.uint16))


def reflections(dtype: str) -> None:
    x = data("x", sample(dtype, 2, 1, 4))
    for widths in [
        [(1, 1), (0, 0), (3, 2)],
        [(0, 0), (2, 1), (0, 1)],
        [(0, 0), (0, 0), (4, 15)],
        [(5, 2), (0, 0), (13, 0)],
    ]:
        before, after = zip(*widths, strict=True)
        check(f"pad_reflect x {listed(before)} {listed(after)}", np.pad(x, widths, "reflect"))
    image = noise("image", "u8", (67, 131), 1, 7).astype(TYPES[dtype])
    print(f"image = cast image {dtype}")
    check_sum("pad_reflect image [2,3] [1,3]", np.pad(image, [(2, 1), (3, 3)], "reflect"))


def takes(dtype: str) -> None:
    x, line = data("x", sample(dtype, 2, 3, 2)), data("line", sample(dtype, 3))
    for shape in [(), (2, 3), (2, 1, 2), (2, 0)]:
        i = data("i", generator.integers(0, 3, shape, np.uint8))
        check("select line 0 i", np.take(line, i))
        check("select x -2 i", np.take(x, i, 1))
        y = data("y", sample(dtype, *shape, 1))
        check("select_add x 1 i y", updated(x, (np.s_[:], i), y, "add"))
    print("i = data i8 [] 3\nr = select line 0 i\nfault r")


def first_places(table: Array, keys: Array) -> Array:
    places = {key: place for place, key in reversed(list(enumerate(table.tolist())))}
    return np.array([places.get(key, -1) for key in keys.ravel().tolist()]).reshape(keys.shape)


def joins(dtype: str) -> None:
    table, keys = data("table", sample(dtype, 12)), data("keys", sample(dtype, 3, 6))
    check("find table keys", first_places(table, keys))
    data("none", table[:0])
    check("find none keys", np.full(keys.shape, -1))
    values, inverse = np.unique(keys, return_inverse=True)
    print("v i = unique_with_inverse keys")
    print(f"expect v {written(values)}\nexpect i {written(inverse)}")
    flags, last = data("flags", sample("bool", 12)), data("last", sample("i64", 12))
    ranks = np.unique(table, return_inverse=True)[1]
    check("lexsort 0 flags table last", np.lexsort([last, table, flags]))
    check("lexsort 5 table flags last", np.lexsort([~last, flags, -ranks]))
    counts = data("counts", generator.integers(0, 4, 6, np.uint8))
    check("repeat_each keys 1 counts", np.repeat(keys, counts, 1))
    data("twice", np.array([2]))
    check("repeat_each keys 0 twice", np.repeat(keys, 2, 0))


def large_joins(dtype: str) -> None:
    x, few = noise("x", dtype, (70001,), 1, 50000), noise("few", dtype, (70001,), 2, 300)
    print("x = mul x 40503\nfew = mul few 40503\ntable = slice_dim x 0 0 40000 1")
    x, few = x * x.dtype.type(40503), few * x.dtype.type(40503)
    check_sum("find table x", first_places(x[:40000], x))
    check_sum("lexsort 2 few x", np.lexsort([~x, few]))
    for name, keys in [("x", x), ("few", few)]:
        print(f"u i = unique_with_inverse {name}")
        values, inverse = np.unique(keys, return_inverse=True)
        check_sum("cast u u64", values)
        check_sum("cast i u64", inverse)
    check_sum("repeat_each x 0 counts", np.repeat(x, noise("counts", "i8", x.shape, 3, 4)))


FAULTS = """
case a_coordinate_does_not_carry_into_its_neighbour
x = zeros i32 [3,4]
y = ones i32 []
t = data i64 [2] 0 4
r = gather_nd x t
fault r
t = data i64 [2] 1 -1
r = scatter_nd x t y set
fault r
t = data u64 [2] 4611686018427387904 0
r = gather_nd x t
fault r

case bincount_faults_outside_its_bins
x = data i8 [3] 0 2 -1
r = bincount x 300
fault r
x = data u8 [1] 3
r = bincount x 3
fault r

case find_keeps_the_faults_of_its_table_and_its_keys
x = data u8 [2] 1 0
q = div 1 x
r = find q x
fault r
r = find x q
fault r
none = data u8 [0]
r = find none q
fault r

case a_comparison_with_one_answer_keeps_a_fault
x = data u8 [2] 1 0
q = div 1 x
r = lower q 1000
fault r
r = equal q -1
fault r"""

FAMILIES = {
    arithmetic: INTEGERS,
    shapes: ["bool", "u8", "i16", "u32", "i64", "f32", "f64"],
    reductions: [*INTEGERS, "bool"],
    indexing: list(TYPES),
    order: [*INTEGERS, "bool"],
    random: INTEGERS,
    empty: ["i32"],
    large: ["u8", "i32", "u64"],
    fixed_point: INTEGERS,
    bitcasts: list(TYPES),
    reflections: ["bool", "u8", "i32", "f64"],
    takes: ["u8", "i64", "f32"],
    joins: list(TYPES),
    large_joins: ["u16", "i32", "u64"],
}

if __name__ == "__main__":
    print("# The second table of ops in README.md. make_extended.py writes this file.")
    with np.errstate(over="ignore"):
        for family, dtypes in FAMILIES.items():
            for dtype in dtypes:
                print(f"\ncase {family.__name__}_{dtype}")
                family(dtype)
    print(FAULTS)
