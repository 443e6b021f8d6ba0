"""PyTorch jobs with one fix each, for bench/predictions.py. usage: torch_fixes.py NAME [fixed]

It prints a line once its imports are done, and starts when its input ends.
"""

import collections
import random
import sys
import time
from collections.abc import Callable

import torch
import torchvision
from transformers import BertConfig, BertForSequenceClassification

FIXED = sys.argv[2:] == ["fixed"]
Step = Callable[[], object]


def finetune() -> Step:
    """Reads its accuracy back between the forward and the backward pass, and then shuffles on the host."""
    config = BertConfig(num_hidden_layers=4, num_labels=8)
    model = BertForSequenceClassification(config).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    tokens, labels = torch.randint(30000, (32, 128), device="cuda"), torch.randint(8, (32,), device="cuda")
    accuracies, order = [], list(range(20000))

    def step() -> None:
        logits = model(tokens).logits
        accuracy = (logits.argmax(1) == labels).float().mean()
        accuracies.append(accuracy if FIXED else accuracy.item())
        random.shuffle(order)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()

    return step


def classify() -> Step:
    """Uploads each batch of images from pageable memory."""
    model = torchvision.models.resnet50().cuda().eval()
    images = torch.randn(96, 3, 224, 224, pin_memory=FIXED)
    return torch.no_grad()(lambda: model(images.cuda(non_blocking=True)).argmax(1).cpu())


def recurrent() -> Step:
    """Runs a small recurrent cell over a sequence, in hundreds of short kernels."""
    cell, head = torch.nn.GRUCell(256, 512).cuda(), torch.nn.Linear(512, 64).cuda()
    sequence, first = torch.randn(48, 64, 256, device="cuda"), torch.zeros(64, 512, device="cuda")

    @torch.no_grad()
    def run() -> torch.Tensor:
        state = first
        for item in sequence:
            state = torch.nn.functional.layer_norm(cell(item, state), (512,))
        return head(state).argmax(1)

    if not FIXED:
        return lambda: run().cpu()
    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run()

    def step() -> torch.Tensor:
        graph.replay()
        return result.cpu()

    return step


def embed() -> Step:
    """Counts the words of every text three times over, where once would do."""
    words = [f"w{number}" for number in range(5000)]
    texts = [" ".join(random.choices(words, k=400)) for _ in range(256)]
    model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4))).cuda()
    optimizer, features = torch.optim.SGD(model.parameters(), 1e-3), torch.randn(2048, 4096, device="cuda")

    def step() -> None:
        with torch.cuda.nvtx.range("count_words"):
            for text in texts * (1 if FIXED else 3):
                collections.Counter(text.split())
        optimizer.zero_grad()
        model(features).square().mean().backward()
        optimizer.step()

    return step


def main() -> None:
    print("ready", flush=True)
    sys.stdin.read()
    step = {job.__name__: job for job in (finetune, classify, recurrent, embed)}[sys.argv[1]]()
    for count in (5, 40):
        started = time.perf_counter()
        for _ in range(count):
            step()
        torch.cuda.synchronize()
    print((time.perf_counter() - started) / count * 1e9)


main()
