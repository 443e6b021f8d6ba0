"""A small trace whose figures can be worked out on paper, as a list of events that tests may change."""

from case import CutlineTest
from scene import Scene

FLOAT, DOUBLE = "void blas::gemm<float>(float *)", "void blas::gemm<double>(double *)"
UPLOAD = "Memcpy HtoD (Pinned -> Device)"


def work(correlation, called, name, start, end, stream=7, pid=100, tid=1, device=0, **args):
    """A call that lasts 10 us, and the operation that it made."""
    scene = Scene()
    scene.correlation, scene.pid, scene.tid, scene.device = correlation - 1, pid, tid, device
    if name == UPLOAD:
        scene.copy(called, start, end, stream, **args)
    else:
        scene.kernel(name, called, start, end, stream, **args)
    return scene.events


def training():
    return [
        Scene().range("step", 0, 1000),
        Scene().range("forward", 10, 300),
        *work(1, 20, FLOAT, 40, 140),
        *work(2, 50, DOUBLE, 140, 440),
        *work(3, 400, "relu", 405, 455, stream=8, tid=2),  # from a thread with no range of its own
        *work(4, 500, UPLOAD, 520, 620, stream=9, bytes=1_000_000),
        *work(5, 560, FLOAT, 600, 800),
        Scene().call("cudaDeviceSynchronize", 700, 805, correlation=6),
        *work(7, 1500, "relu", 1520, 1590, stream=8),
        Scene().range("step", 2000, 3000),
        *work(8, 2980, FLOAT, 3100, 3700),  # runs after its range has ended
        *work(1, 100, "relu", 200, 230, pid=200, device=1),
    ]


class Case(CutlineTest):
    def setUp(self):
        super().setUp()
        self.trace = self.write("training.json", training())

    def write(self, name, events):
        return Scene(traceEvents=events).write(self.folder / name).name
