"""Trains on one thread and replays CUDA graphs on two more, until the file `end` exists.

Every round must give the very results of the first, which is over before the job prints "ready".
"""

import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(
    *(layer for _ in range(4) for layer in (torch.nn.Linear(256, 256), torch.nn.GELU()))
)
initial = {name: value.cuda() for name, value in model.state_dict().items()}
optimizer = torch.optim.SGD(model.cuda().parameters(), 0.1)
batch = torch.randn(64, 256).pin_memory()
done = threading.Event()


def train():
    model.load_state_dict(initial)
    losses = []
    for _ in range(20):
        with torch.cuda.nvtx.range("step"):
            loss = model(batch.cuda(non_blocking=True)).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    return losses


def capture():
    stream, graph, x = torch.cuda.Stream(), torch.cuda.CUDAGraph(), torch.randn(256, 256, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        wanted = (x @ x).tanh() @ x
    with torch.cuda.graph(graph, stream=stream):
        result = (x @ x).tanh() @ x
    result.zero_()
    graph.replay()
    assert torch.equal(result, wanted)
    return stream, graph, x, result, wanted


def replay(stream, graph, x, result, wanted):
    with torch.cuda.stream(stream):
        while not done.wait(0.001):
            result.zero_()
            graph.replay()
            assert torch.equal(result, wanted), "a graph's result changed"


first = train()
gc.freeze()  # a full collection would stop all threads for longer than a test's window
with ThreadPoolExecutor() as pool:
    replays = [pool.submit(replay, *graph) for graph in [capture(), capture()]]
    print("ready", flush=True)
    try:
        while not os.path.exists("end"):
            assert train() == first, "the losses changed"
    finally:
        done.set()
for thread in replays:
    thread.result()
print("unchanged")
