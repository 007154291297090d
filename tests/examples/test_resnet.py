"""examples/resnet on narrow random networks, against NumPy in floats."""

import struct
import unittest
import zlib

from running import Case

# isort: split
import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

CLASSES, SIDE = 8, 224
Sizes = tuple[int, ...]


def png(pixels: np.ndarray) -> bytes:
    def chunk(data: bytes) -> bytes:
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [b"IHDR" + header, b"IDAT" + rows, b"IEND"]))


def scene(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Smooth colours by their places in [0, 1], so that any size shows the same."""
    y, x = np.meshgrid(rows, columns, indexing="ij")
    return 127.5 + 127 * np.sin(np.dstack([9 * x + y, 7 * y * y, 11 * x * y]))


def windows(x: np.ndarray, side: int, stride: int) -> np.ndarray:
    padded = np.pad(x, [(side // 2,) * 2] * 2 + [(0, 0)])
    return sliding_window_view(padded, (side, side), (0, 1))[::stride, ::stride]


class Network(Case):
    def layer(
        self, x: np.ndarray, conv: str, norm: str, outputs: int, side: int, stride: int
    ) -> np.ndarray:
        """Makes up the layer's weights, and applies them."""
        shape = (outputs, x.shape[2], side, side)
        weights = self.state[f"{conv}.weight"] = self.random.normal(
            0, np.prod(shape[1:]) ** -0.5, shape
        )
        gain, variance, bias, mean = numbers = self.random.uniform(0.5, 1.5, (4, outputs))
        for kind, values in zip(
            ("weight", "running_var", "bias", "running_mean"), numbers, strict=True
        ):
            self.state[f"{norm}.{kind}"] = values
        y = np.tensordot(windows(x, side, stride), weights, ([2, 3, 4], [1, 2, 3]))
        return (y - mean) / np.sqrt(variance + 1e-5) * gain + bias

    def block(self, x: np.ndarray, name: str, sides: Sizes, stride: int) -> np.ndarray:
        y, outputs = x, x.shape[2] + 8 * (stride - 1)
        for i, side in enumerate(sides):
            step = stride if i == sides.index(3) else 1
            y = self.layer(
                y.clip(0), f"{name}.conv{i + 1}", f"{name}.bn{i + 1}", outputs, side, step
            )
        if stride > 1:
            x = self.layer(x, f"{name}.downsample.0", f"{name}.downsample.1", outputs, 1, stride)
        return (x + y).clip(0)

    def write(self, sides: Sizes, depths: Sizes, size: Sizes) -> np.ndarray:
        """Writes a network and a photograph, and returns the chances of the classes."""
        self.random, self.state = np.random.default_rng(3), {}
        self.photograph = self.folder / "photograph.png"
        self.photograph.write_bytes(
            png(np.uint8(scene(*((np.arange(n) + 0.5) / n for n in size)).round()))
        )
        scaled = (n * 235 // min(size) for n in size)
        x = scene(*((np.arange(SIDE) + round((n - SIDE) / 2) + 0.5) / n for n in scaled))
        x = (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        x = windows(self.layer(x, "conv1", "bn1", 16, 7, 2).clip(0), 3, 2).max((3, 4))
        for stage, depth in enumerate(depths, 1):
            for index in range(depth):
                x = self.block(
                    x, f"layer{stage}.{index}", sides, 2 if stage > 1 and not index else 1
                )
        features = x.mean((0, 1))
        self.state["fc.weight"] = self.random.normal(
            0, 1 / np.linalg.norm(features), (CLASSES, len(features))
        )
        self.state["fc.bias"] = self.random.normal(0, 1, CLASSES)
        self.save()
        powers = np.exp(self.state["fc.weight"] @ features + self.state["fc.bias"])
        return powers / powers.sum()

    def save(self) -> None:
        safetensors.numpy.save_file({k: np.float32(v) for k, v in self.state.items()}, self.path)

    def assert_classifies(self, sides: Sizes, depths: Sizes, size: Sizes) -> None:
        chances = self.write(sides, depths, size)
        rows = [line.split() for line in self.output(self.photograph).decode().splitlines()]
        shares = [float(share.rstrip("%")) / 100 for _, share in rows]
        np.testing.assert_allclose(
            shares, chances[[int(row[0]) for row in rows]], rtol=0.05, atol=1e-3
        )
        np.testing.assert_allclose(shares, np.sort(chances)[:-6:-1], rtol=0.05, atol=1e-3)


class OnAnyDevice(Network):
    def test_a_shallow_network(self) -> None:
        self.assert_classifies((3, 3), (1, 1, 1, 1), (300, 451))


class Others(Network):
    def test_deeper_networks_and_other_photographs(self) -> None:
        self.assert_classifies((3, 3), (2, 2, 2, 2), (150, 100))
        self.assert_classifies((1, 3, 1), (1, 2, 3, 1), (900, 700))

    def test_labels(self) -> None:
        self.write((3, 3), (1, 1, 1, 1), (1, 2))
        labels = self.folder / "labels"
        labels.write_text("".join(f"kind {i}\r\n" for i in range(CLASSES)))
        self.assertRegex(self.output(self.photograph, labels).decode(), r"^ *(\d) .*% kind \1\n")
        labels.write_text("one\ntwo\n")
        self.assert_refused("has no line for class", self.photograph, labels)

    def test_bad_files_are_named(self) -> None:
        self.write((3, 3), (1, 1, 1, 1), (9, 9))
        self.assert_refused("not a whole PNG or JPEG", self.path)
        del self.state["layer2.0.bn1.running_var"]
        self.save()
        self.assert_refused('no tensor "layer2.0.bn1.running_var"', self.photograph)
        self.state = {"something": np.zeros(1)}
        self.save()
        self.assert_refused('no tensor "conv1.weight"', self.photograph)


if __name__ == "__main__":
    unittest.main()
