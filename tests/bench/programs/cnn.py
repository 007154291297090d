"""The int8 ResNet-18 of cnn.c."""

import numpy as np

from common import Array
from convnets import Activation, Builder, Classifier, Layers, fold_batch_norm

STRIDES = (1, 1, 2, 1, 2, 1, 2, 1)  # of the blocks; with 2, the skip has a convolution


class Cnn(Classifier):
    model = "timm/resnet18.a1_in1k"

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

    def features(self, builder: Builder, x: Activation) -> Activation:
        x = builder.max_pool(builder.conv("stem", x, 2, np.inf))
        for block, stride in enumerate(STRIDES):
            y = builder.conv(f"b{block}a", x, stride, np.inf)
            skip = builder.conv(f"b{block}d", x, 2, None) if stride == 2 else x
            x = builder.conv(f"b{block}b", y, 1, np.inf, skip)
        return x
