"""The int8 MobileNetV2 of mobilenet.c."""

from common import Array
from convnets import Activation, Builder, Classifier, Layers, fold_batch_norm

STAGES = ((1, 1), (2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1))  # blocks, and the first's stride
BLOCKS = [(stage, index) for stage, (count, _) in enumerate(STAGES) for index in range(count)]


class Mobilenet(Classifier):
    model = "timm/mobilenetv2_100.ra_in1k"

    def fold(self, state: dict[str, Array]) -> Layers:
        names = {"stem": ("conv_stem", "bn1"), "head": ("conv_head", "bn2")}
        for block, (stage, index) in enumerate(BLOCKS):
            prefix = f"blocks.{stage}.{index}"
            convs = {"e": "pw", "d": "dw", "p": "pwl"} if block else {"d": "dw", "p": "pw"}
            for norm, (part, conv) in enumerate(convs.items(), 1):
                names[f"b{block}{part}"] = f"{prefix}.conv_{conv}", f"{prefix}.bn{norm}"
        layers = {name: fold_batch_norm(state, *pair) for name, pair in names.items()}
        return layers | {"fc": (state["classifier.weight"], state["classifier.bias"])}

    @staticmethod
    def features(builder: Builder, x: Activation) -> Activation:
        x = builder.conv("stem", x, 2, 6)
        for block, (stage, index) in enumerate(BLOCKS):
            y = builder.conv(f"b{block}e", x, 1, 6) if block else x
            y = builder.conv(f"b{block}d", y, 1 if index else STAGES[stage][1], 6)
            x = builder.conv(f"b{block}p", y, 1, None, x if index else None)
        return builder.conv("head", x, 1, 6)
