"""PyTorch's side of the training benchmarks. It prints what `lockstep bench --json` prints.

The step is channels-last with fused Adam, on random pixels and 104 classes. Under torchrun it is
DistributedDataParallel on gloo, and the batch is the global one.
"""

import argparse
import json
import os
import resource
import statistics
import time

import timm
import torch
import torch.nn.functional as F

CLASSES = 104


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--size", type=int, required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    if options.threads:
        torch.set_num_threads(options.threads)

    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    model = timm.create_model(options.model, num_classes=CLASSES)
    model = model.to(memory_format=torch.channels_last)
    if ranks > 1:
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    rows = options.batch // ranks
    images = torch.rand(rows, options.size, options.size, 3).permute(0, 3, 1, 2)
    labels = torch.randint(CLASSES, (rows,))

    seconds = []
    for _ in range(options.steps + 1):
        start = time.perf_counter()
        optimizer.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        optimizer.step()
        seconds.append(time.perf_counter() - start)

    if os.environ.get("RANK", "0") == "0":
        results = {
            "step_ms": 1000 * statistics.median(seconds[1:]),
            "first_step_s": seconds[0],
            "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }
        print(json.dumps(results))
    if ranks > 1:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
