"""A small trace for the tests that run the real program."""

import subprocess
from pathlib import Path

from case import CUTLINE
from scene import Scene


def write_trace(folder):
    """Returns the path of a converted trace."""
    scene = Scene()
    scene.tid = scene.pid
    for start in (0, 1000, 2000):
        scene.range("世界 step", start, start + 900)
        scene.kernel("producer", start + 10, start + 50, start + 550, stream=7)
        scene.kernel("it's a \x1b]0;x\x07 name", start + 30, start + 250, start + 750, stream=8)
        scene.call("cudaDeviceSynchronize", start + 100, start + 760)
    source, trace = scene.write(Path(folder, "source.json")), str(Path(folder, "my trace.db"))
    subprocess.run([CUTLINE, "import", source, "-o", trace], check=True, capture_output=True)
    return trace
