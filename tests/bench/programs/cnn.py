"""The int8 ResNet-18 of cnn.c."""

import math
from functools import cached_property, partial

import numpy as np

from common import Array
from convnets import Activation, Builder, Classifier, Layers, fold_batch_norm

STRIDES = (1, 1, 2, 1, 2, 1, 2, 1)  # of the blocks; with 2, the skip has a convolution


def random_layers() -> Layers:
    """Of ResNet-18's shapes, and scaled so that the activations keep their size."""
    shapes, inputs = {"stem": (64, 3, 7, 7), "fc": (1000, 512)}, 64
    for block, stride in enumerate(STRIDES):
        outputs = inputs * stride
        shapes[f"b{block}a"], shapes[f"b{block}b"] = (
            (outputs, inputs, 3, 3),
            (outputs, outputs, 3, 3),
        )
        if stride == 2:
            shapes[f"b{block}d"] = outputs, inputs, 1, 1
        inputs = outputs
    normal = partial(np.random.default_rng(1).standard_normal, dtype=np.float32)
    return {
        name: (normal(shape) / math.sqrt(math.prod(shape[1:])), normal(shape[0]) / 10)
        for name, shape in shapes.items()
    }


class Cnn(Classifier):
    model = "timm/resnet18.a1_in1k"

    @cached_property
    def layers(self) -> Layers:
        return random_layers() if self.random_weights else super().layers

    def fold(self, state: dict[str, Array]) -> Layers:
        names = {"stem": ("conv1", "bn1")}
        for block, stride in enumerate(STRIDES):
            prefix = f"layer{block // 2 + 1}.{block % 2}"
            names[f"b{block}a"] = f"{prefix}.conv1", f"{prefix}.bn1"
            names[f"b{block}b"] = f"{prefix}.conv2", f"{prefix}.bn2"
            if stride == 2:
                names[f"b{block}d"] = f"{prefix}.downsample.0", f"{prefix}.downsample.1"
        layers = {name: fold_batch_norm(state, *pair) for name, pair in names.items()}
        return layers | {"fc": (state["fc.weight"], state["fc.bias"])}

    @staticmethod
    def features(builder: Builder, x: Activation) -> Activation:
        x = builder.max_pool(builder.conv("stem", x, 2, np.inf))
        for block, stride in enumerate(STRIDES):
            y = builder.conv(f"b{block}a", x, stride, np.inf)
            skip = builder.conv(f"b{block}d", x, 2, None) if stride == 2 else x
            x = builder.conv(f"b{block}b", y, 1, np.inf, skip)
        return x
