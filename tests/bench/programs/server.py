"""Drives a C program that answers the commands of tests/bench/serve.h."""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path


class Server:
    """A running program, which holds one workload in one context."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def words(self, command: str) -> list[str]:
        print(command, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise subprocess.CalledProcessError(self.process.wait(), self.process.args)
        return answer.split()

    def numbers(self, command: str) -> list[float]:
        return [float(word) for word in self.words(command)]

    def number(self, command: str) -> float:
        (answer,) = self.numbers(command)
        return answer


@contextmanager
def started(command: Sequence[str | Path], environment: Mapping[str, str]) -> Iterator[Server]:
    """Raises CalledProcessError if the program fails, at whatever point."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    try:
        with subprocess.Popen(command, env=environment, text=True, **pipes) as child:
            yield Server(child)
    except BrokenPipeError:
        raise subprocess.CalledProcessError(child.wait(), command) from None
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)


def describe(error: subprocess.CalledProcessError) -> str:
    return f"`{' '.join(map(str, error.cmd))}` ended with status {error.returncode}"


def say(message: str) -> None:
    print(f"{Path(sys.argv[0]).stem}: {message}", file=sys.stderr, flush=True)
