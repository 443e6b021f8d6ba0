"""Data-parallel training in which one rank is late, with real NCCL on one GPU.

usage: torchrun --nproc-per-node 3 --master-addr 127.0.0.1 torch_ranks.py LATE_RANK
"""

import os
import sys
import time

import torch
import torch.distributed

RANK = int(os.environ["RANK"])
# NCCL refuses two ranks on one GPU of one host, so each rank claims a host of its own.
os.environ.update(NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")

torch.distributed.init_process_group("nccl", device_id=torch.device("cuda", 0))
layers = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(4))).cuda()
model = torch.nn.parallel.DistributedDataParallel(layers)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(64, 256, device="cuda")
for _ in range(13):
    time.sleep(0.08 if int(sys.argv[1]) == RANK else 0.002)
    loss = model(batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    loss.item()
torch.distributed.destroy_process_group()
