"""Races examples/llm against llama.cpp on the same GGUF files, and checks its prompts' tokens."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from catalog import LLM
from race import enter_environment, install

PROMPT = "<|im_start|>user\nWrite a long story about a ship.<|im_end|>\n<|im_start|>assistant\n"
PROMPTS = (
    PROMPT,
    "Crème brûlée à São Paulo: naïve façade, Ångström, Straße, e\u0301te\u0301.",
    "In 2024, 1234567 people paid $3.14 for ½ of ٣ items²; call 555-0199.",
    "Hello 👋🏽 world 🌍! 👨‍👩‍👧‍👦 🇫🇷 ❤️ 日本語のテキスト, Привет, مرحبا",
    "  it's  THEY'RE we'll\t\ttabs \n\n\n  lines\r\nend\u00a0\u2003 x   ",
    "int main() { return a[i++] <= 0x1F; } // <|im_end|><|im_end <|endoftext|>\x04",
)


def run_ingot(program: Path, path: Path, tokens: int) -> tuple[float, float]:
    """The seconds from starting it to its first token, and its tokens a second after that."""
    command = [program, path, PROMPT, "--tokens", str(tokens), "--endless"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        os.read(child.stdout.fileno(), 1)
        first = time.perf_counter() - began
        report = child.communicate()[1].decode()
    if not (speed := re.search(rf"wrote {tokens} at (\S+)", report)):
        sys.exit(report)
    return first, float(speed[1])


def run_peer(path: Path, tokens: int, threads: int, flash_attention: bool) -> float:
    from llama_peer import LlamaCpp

    with LlamaCpp(path, threads, flash_attention, context=tokens + 64) as peer:
        prompt = peer.encode(PROMPT)
        logits = peer.step(prompt, 0)
        began = time.perf_counter()
        for at in range(len(prompt), len(prompt) + tokens - 1):
            logits = peer.step(logits.argmax()[None].astype("i4"), at)
        return (tokens - 1) / (time.perf_counter() - began)


def check_tokens(program: Path, path: Path) -> None:
    from llama_peer import LlamaCpp

    with LlamaCpp(path, 1, flash_attention=False) as peer:
        for prompt in PROMPTS:
            printed = subprocess.check_output([program, path, prompt, "--ids", "--tokens", "0"])
            if list(map(int, printed.split())) != peer.encode(prompt).tolist():
                sys.exit(f"the tokens of {prompt!r} are not llama.cpp's")
    print(f"The tokens of {len(PROMPTS)} prompts are llama.cpp's.\n")


def race(path: Path, arguments: argparse.Namespace, threads: int) -> dict[str, object]:
    """Prints the best of each figure, and gives them as fields of a Row. The runners take turns."""
    ours, theirs = [], []
    for _ in range(arguments.rounds):
        ours.append(run_ingot(arguments.program, path, arguments.tokens))
        theirs += [run_peer(path, arguments.tokens, threads, flash) for flash in (False, True)]
    first, speed, peer = min(run[0] for run in ours), max(run[1] for run in ours), max(theirs)
    print(f"| {path.stem} | {first:.2f} | {speed:.1f} | {peer:.1f} | {speed / peer:.2f} |")
    sys.stdout.flush()
    times = {"us": 1e6 / speed, "first_us": 1e6 * first, "peers_us": {"llama.cpp": 1e6 / peer}}
    return {"suite": "gguf", "name": path.stem, **times}


def main() -> None:
    install(LLM.packages + LLM.compiled_peers)
    enter_environment()
    from smollm import NAMES, model_file

    parser = argparse.ArgumentParser(prog="./dev bench llm", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=NAMES, default=NAMES, help="the files to run")
    add("--tokens", type=int, default=512, help="to generate")
    add("--rounds", type=int, default=3)
    add("--json", type=Path, metavar="FILE", help="also write one JSON line a row")
    add("--program", type=Path, default=Path(__file__).parents[3] / "build/examples/llm")
    arguments = parser.parse_args()
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"{arguments.json.parent} is not a folder")
    threads = int(os.environ.get("INGOT_THREADS") or 0) or len(os.sched_getaffinity(0))
    paths = [model_file(name) for name in arguments.only]
    check_tokens(arguments.program, paths[0])
    print(
        "| file | first token, s | Ingot, tokens/s | llama.cpp | speed-up |\n|---|--:|--:|--:|--:|"
    )
    rows = [race(path, arguments, threads) for path in paths]
    if arguments.json:
        arguments.json.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
