"""Runs the example that $INGOT_EXAMPLE names, on the device that $INGOT_DEVICE does."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

SKIPPED = 77


def run(*arguments: object) -> subprocess.CompletedProcess[bytes]:
    words = [word if isinstance(word, bytes) else str(word) for word in arguments]
    return subprocess.run([os.environ["INGOT_EXAMPLE"], *words], capture_output=True, check=False)


if not all(map(find_spec, ["numpy", "safetensors", "gguf"])):
    print("skipped: this Python lacks NumPy, safetensors or gguf; ./dev test installs them")
    sys.exit(SKIPPED)
# The examples open their device first, and a driver that is absent names itself.
if re.match(rb"\w+: (cuda|opencl): ", complaint := run("model", "input").stderr):
    print("skipped:", complaint.decode())
    sys.exit(SKIPPED)


class Case(unittest.TestCase):
    """A test with a folder of its own."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.folder / "model"

    def output(self, *arguments: object) -> bytes:
        result = run(self.path, *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def assert_refused(self, cause: str, *arguments: object) -> None:
        result = run(self.path, *arguments)
        self.assertGreater(result.returncode, 0)
        self.assertIn(cause, result.stderr.decode())
