"""PyTorch jobs with one fix each, for bench/predictions.py. usage: torch_fixes.py NAME

Once warm it prints its pid, and steps until it is killed. SIGUSR1 turns the fix on or off.
"""

import collections
import os
import random
import signal
import sys
from collections.abc import Callable

import torch
import torchvision
from transformers import BertConfig, BertForSequenceClassification

Step = Callable[[bool], object]  # its argument turns the fix on


def finetune() -> Step:
    """Reads its accuracy back between the forward and the backward pass, and then shuffles on the host."""
    config = BertConfig(num_hidden_layers=4, num_labels=8)
    model = BertForSequenceClassification(config).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    tokens, labels = torch.randint(30000, (32, 128), device="cuda"), torch.randint(8, (32,), device="cuda")
    accuracies, order = collections.deque(maxlen=100), list(range(20000))

    def step(fixed: bool) -> None:
        logits = model(tokens).logits
        accuracy = (logits.argmax(1) == labels).float().mean()
        accuracies.append(accuracy if fixed else accuracy.item())
        random.shuffle(order)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()

    return step


def classify() -> Step:
    """Uploads each batch of images from pageable memory."""
    model = torchvision.models.resnet50().cuda().eval()
    images = [torch.randn(96, 3, 224, 224, pin_memory=pinned) for pinned in (False, True)]
    return torch.no_grad()(lambda fixed: model(images[fixed].cuda(non_blocking=True)).argmax(1).cpu())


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

    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run()

    def step(fixed: bool) -> torch.Tensor:
        if not fixed:
            return run().cpu()
        graph.replay()
        return result.cpu()

    return step


def embed() -> Step:
    """Counts the words of every text three times over, where once would do."""
    words = [f"w{number}" for number in range(5000)]
    texts = [" ".join(random.choices(words, k=400)) for _ in range(256)]
    model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4))).cuda()
    optimizer, features = torch.optim.SGD(model.parameters(), 1e-3), torch.randn(2048, 4096, device="cuda")

    def step(fixed: bool) -> None:
        with torch.cuda.nvtx.range("count_words"):
            for text in texts * (1 if fixed else 3):
                collections.Counter(text.split())
        optimizer.zero_grad()
        model(features).square().mean().backward()
        optimizer.step()

    return step


def augment() -> Step:
    """Makes each batch of images between steps, where workers could make it beforehand."""
    torch.set_num_threads(1)  # as a worker has
    crop = torchvision.transforms.Compose(
        [torchvision.transforms.RandomResizedCrop(160), torchvision.transforms.ToTensor()]
    )
    data = torchvision.datasets.FakeData(1 << 20, (3, 160, 160), 10, crop)
    batches = [iter(torch.utils.data.DataLoader(data, 40, num_workers=workers)) for workers in (0, 8)]
    model = torchvision.models.resnet18(num_classes=10).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)

    def step(fixed: bool) -> float:
        images, labels = next(batches[fixed])
        images = torch.nn.functional.interpolate(images.cuda(), scale_factor=2)
        loss = torch.nn.functional.cross_entropy(model(images), labels.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def main() -> None:
    step = {job.__name__: job for job in (finetune, classify, recurrent, embed, augment)}[sys.argv[1]]()
    for fixed in (True, False) * 3:
        step(fixed)
    switches = []
    signal.signal(signal.SIGUSR1, lambda number, _: switches.append(number))
    print(os.getpid(), flush=True)
    while True:
        step(len(switches) % 2 == 1)


main()
