"""Checks examples/llm and examples/resnet against PyTorch in f32, on real models.

It needs torch, transformers, accelerate, gguf and timm, so ./dev test does not run it.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import torch

EXAMPLES = Path(__file__).parents[2] / "build/examples"
PROMPTS = (
    "<|im_start|>user\nWrite a story about a lighthouse.<|im_end|>\n<|im_start|>assistant\n",
    "Crème brûlée 🍮 for 12 people needs",
)
TOKENS = 256


def check_language_model(path: Path) -> bool:
    """One pass over Ingot's text gives PyTorch's choice at each place in it."""
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(
        path.parent, gguf_file=path.name, dtype=torch.float32
    )
    agreed = 0
    for prompt in PROMPTS:
        command = [EXAMPLES / "llm", path, prompt, "--tokens", str(TOKENS), "--ids", "--endless"]
        lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
        given, written = ([int(word) for word in line.split()] for line in lines)
        logits = model(torch.tensor([given + written])).logits[0, len(given) - 1 : -1]
        agreed += int((logits.argmax(1) == torch.tensor(written)).sum())
    print(f"{path.name}: {agreed} of {TOKENS * len(PROMPTS)} tokens are PyTorch's")
    return agreed == TOKENS * len(PROMPTS)


def check_resnet(path: Path, photographs: list[Path]) -> bool:
    import timm
    from PIL import Image

    model = timm.create_model("resnet18.a1_in1k", checkpoint_path=path).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    agreed = 0
    for photograph in photographs:
        chances = model(prepare(Image.open(photograph).convert("RGB"))[None])[0].softmax(0)
        ours, share = subprocess.check_output(
            [EXAMPLES / "resnet", path, photograph], text=True
        ).split()[:2]
        print(
            f"{photograph.name}: {ours} at {share}; f32, {chances.argmax()} at {chances.max():.1%}"
        )
        agreed += int(ours) == chances.argmax()
    print(f"{agreed} of {len(photographs)} first classes are PyTorch's")
    return agreed == len(photographs)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF, or ResNet-18's safetensors")
    parser.add_argument("photographs", type=Path, nargs="*", help="for the ResNet")
    arguments = parser.parse_args()
    with torch.no_grad():
        if arguments.photographs:
            return check_resnet(arguments.model, arguments.photographs)
        return check_language_model(arguments.model)


if __name__ == "__main__":
    sys.exit(not main())
