"""Builds the CUDA test programs, and skips the tests where there is no GPU. Run alone, it builds
those named, or all."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recording import BUILD, SKIPPED, SOURCE, RecordingTest

HERE = SOURCE / "tests/gpu"
NVCC = shutil.which("nvcc") or f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin/nvcc"
LIBRARIES = Path(NVCC).parent.parent / "lib64"
PROGRAMS = {
    "early-return": [SOURCE / "lessons/early-return/early_return.cu"],
    "scenarios": [HERE / "scenarios.cu"],
    "scenarios-shared": [HERE / "scenarios.cu", "-cudart=shared"],
    "scenarios-per-thread": [HERE / "scenarios.cu", "--default-stream=per-thread"],
    "features": [HERE / "features.cu"],
    "driver-api": [HERE / "driver_api.cu", "-x=c++", "-cudart=none", "-lnvrtc"],
    "launches": [HERE / "launches.cu"],
    "decoys": [HERE / "decoys.cu"],
    "handshake": [HERE / "handshake.cu"],
    "holds": [HERE / "holds.cu"],
    "ordering": [HERE / "ordering.cu", "-Xlinker=--export-dynamic-symbol=clock_gettime"],
    "counted": [HERE / "counted.cu", "-lnvrtc"],
}


def program(name):
    """Its path, having built it unless that was done from the same source with the same flags."""
    source, *flags = PROGRAMS[name]
    flags += ["-O2", "-g", f"-arch={os.environ.get('CUTLINE_GPU_ARCH', 'native')}", "-lcuda"]
    path = BUILD / "gpu" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    inputs = source.read_bytes() + (HERE / "common.h").read_bytes() + " ".join(flags).encode()
    digest = hashlib.sha256(inputs).hexdigest()
    with open(f"{path}.digest", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != digest or not path.exists():
            places = [
                f"-L{LIBRARIES}/stubs",
                f"-Xlinker=-rpath={LIBRARIES}",
                f"-Xcompiler=-ffile-prefix-map={SOURCE}=.",
            ]
            subprocess.run(
                [NVCC, source.relative_to(SOURCE), *flags, *places, "-o", path], cwd=SOURCE, check=True
            )
            stamp.truncate(0)
            stamp.write(digest)
    return path


def has_gpu():
    lister = shutil.which("nvidia-smi")
    return bool(lister) and "GPU" in subprocess.run([lister, "-L"], capture_output=True, text=True).stdout


class GpuTest(RecordingTest):
    def record(self, name, *arguments, options=(), **more):
        return self.run_cutline("record", "--force", *options, "--", program(name), *arguments, **more)

    def tearDown(self):
        """CUTLINE_KEEP names a folder for each test's last trace."""
        if "CUTLINE_KEEP" in os.environ and self.trace.exists():
            shutil.copy(self.trace, Path(os.environ["CUTLINE_KEEP"]) / f"{self._testMethodName}.db")


def main():
    if not has_gpu() or not os.access(NVCC, os.X_OK):
        print("skipped: these tests need an NVIDIA GPU and nvcc")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(program, sys.argv[1:] or PROGRAMS))
