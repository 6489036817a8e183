"""A training loop that knows nothing of Tandem, for scripts/check-gpu. Its layers are small, so
that launches dominate.

  torch_loop.py time      prints the median microseconds per step
  torch_loop.py profiled  the same, under torch.profiler
  torch_loop.py count     prints how many kernels torch.profiler sees in the whole run
"""
import json
import statistics
import sys
import tempfile
import time

import torch
from torch.profiler import ProfilerActivity, profile

WARM_UP, STEPS = 20, 200


def train():
    torch.manual_seed(0)
    layers = [m for _ in range(16) for m in (torch.nn.Linear(256, 256), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    inputs, targets = torch.randn(64, 256), torch.randn(64, 256).cuda()
    seconds = []
    for _ in range(WARM_UP + STEPS):
        start = time.perf_counter()
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs.cuda()), targets).backward()
        optimizer.step()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[WARM_UP:]) * 1e6


def main(mode):
    if mode == "time":
        print(f"{train():.1f}")
    elif mode == "profiled":
        with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]):
            print(f"{train():.1f}")
    elif mode == "count":
        with profile(activities=[ProfilerActivity.CUDA]) as profiler:
            train()
        with tempfile.TemporaryDirectory() as folder:
            profiler.export_chrome_trace(f"{folder}/trace.json")
            with open(f"{folder}/trace.json", encoding="utf-8") as file:
                events = json.load(file)["traceEvents"]
        print("kernels", sum(event.get("cat") == "kernel" for event in events))
    else:
        sys.exit(__doc__)


main(sys.argv[1] if len(sys.argv) == 2 else "")
