"""PyTorch's side of the training benchmarks. It prints what `lockstep bench --json` prints.

The step has fused Adam, and runs on random inputs that are already in memory. Under torchrun it is
DistributedDataParallel on gloo, and the batch is the global one.
"""

import argparse
import json
import os
import statistics
import time
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from pytorch_models import IMAGE_CLASSES, TABLE_CLASSES, make_model

SETUPS = ["channels-last", "contiguous", "compiled", "frozen"]
"""Compiled is channels-last under torch.compile. Frozen, for predictions, folds BatchNorm."""


def age_of_process() -> float:
    ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


def peak_rss_mb() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def make_step(options: argparse.Namespace, ranks: int) -> Any:
    model, rows = make_model(options.model, options.size), options.batch // ranks
    if options.model == "mlp":
        inputs, labels = torch.rand(rows, 4), torch.randint(TABLE_CLASSES, (rows,))
    else:
        layout = torch.contiguous_format if options.setup == "contiguous" else torch.channels_last
        model = model.to(memory_format=layout)
        inputs = torch.rand(rows, 3, options.size, options.size).to(memory_format=layout)
        labels = torch.randint(IMAGE_CLASSES, (rows,))
    model, inputs, labels = (each.to(options.device) for each in (model, inputs, labels))
    model.train(not options.predict)
    if options.setup == "compiled":
        model = torch.compile(model)
    in_bf16 = options.precision == "bf16"
    if options.predict and in_bf16:
        # Autocast would convert the weights again for each batch.
        model, inputs = model.bfloat16(), inputs.bfloat16()
    if options.setup == "frozen":
        warnings.simplefilter("ignore")
        with torch.no_grad():
            model = torch.jit.freeze(torch.jit.trace(model, inputs[:1], check_trace=False))
    if options.predict:
        return torch.inference_mode()(lambda: model(inputs))
    if ranks > 1:
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(options.device, torch.bfloat16) if in_bf16 else nullcontext():
            loss = F.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--size", type=int, required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--setup", choices=SETUPS, default=SETUPS[0])
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--predict", action="store_true")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    if options.threads:
        torch.set_num_threads(options.threads)
    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    if ranks > 1:
        torch.distributed.init_process_group("gloo")

    step = make_step(options, ranks)
    step()
    first_step_s = age_of_process()
    seconds = []
    # A GPU runs behind its host, so there the steps are timed together.
    on_gpu = options.device == "cuda"
    for together in [options.steps] if on_gpu else [1] * options.steps:
        if on_gpu:
            torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(together):
            step()
        if on_gpu:
            torch.cuda.synchronize()
        seconds.append((time.perf_counter() - start) / together)

    if os.environ.get("RANK", "0") == "0":
        results = {
            "step_ms": 1000 * statistics.median(seconds),
            "first_step_s": first_step_s,
            "peak_rss_mb": peak_rss_mb(),
        }
        print(json.dumps(results))
    if ranks > 1:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
