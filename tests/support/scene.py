"""Builds a trace by hand, as PyTorch's profiler would write it. Times are microseconds.

    scene = Scene()
    scene.range("step", 0, 1000)
    scene.kernel("gemm", 20, 40, 140, stream=8)
    scene.call("cudaDeviceSynchronize", 50, 145)
    path = scene.write(folder / "step.json")

Each method that adds an event returns its dictionary, which may be changed. Other keywords become its args.
"""

import json


class Scene:
    def __init__(self, **members):
        """`members` join the file's top level, as `distributedInfo={"rank": 1}` would."""
        self.members = members
        self.events = []
        # These apply to the events that follow, and may be set.
        self.pid, self.tid, self.device = 100, 1, 0
        self.correlation = 0  # of the last call
        self.launch_us = 10  # how long the call of `kernel` or `copy` takes

    def add(self, category, name, start, end, /, pid=None, tid=None, **args):
        pid, tid = self.pid if pid is None else pid, self.tid if tid is None else tid
        event = dict(ph="X", cat=category, name=name, pid=pid, tid=tid, ts=start, dur=end - start, args=args)
        self.events.append(event)
        return event

    def range(self, name, start, end, **args):
        return self.add("user_annotation", name, start, end, **args)

    def operator(self, name, start, end, **args):
        return self.add("cpu_op", name, start, end, **args)

    def call(self, name, start, end, **args):
        """It takes the next correlation, unless it is given one."""
        self.correlation = args.setdefault("correlation", self.correlation + 1)
        return self.add("cuda_runtime", name, start, end, **args)

    def op(self, name, start, end, stream=7, category="kernel", **args):
        """Work of the last call."""
        args = {"correlation": self.correlation, "device": self.device, "stream": stream} | args
        event = self.add(category, name, start, end, pid=args["device"], tid=stream, **args)
        event["args"]["pid"] = self.pid
        return event

    def kernel(self, name, called, start, end, stream=7, **args):
        """A cudaLaunchKernel and its kernel, which is returned."""
        self.call("cudaLaunchKernel", called, called + self.launch_us)
        return self.op(name, start, end, stream, **args)

    def copy(self, called, start, end, stream=7, route="HtoD (Pinned -> Device)", **args):
        """A cudaMemcpyAsync and its copy, which is returned."""
        self.call("cudaMemcpyAsync", called, called + self.launch_us)
        return self.op(f"Memcpy {route}", start, end, stream, "gpu_memcpy", **args)

    def text(self):
        return json.dumps({"schemaVersion": 1, "traceEvents": self.events} | self.members, indent=1)

    def write(self, path):
        path.write_text(self.text())
        return path
