"""Times predictions in ONNX Runtime or OpenVINO, on PyTorch's export of a network."""

import argparse
import json
import os
import statistics
import time
import warnings
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import torch
from pytorch_models import make_model


def exported(name: str, inputs: torch.Tensor) -> bytes:
    file = BytesIO()
    warnings.simplefilter("ignore")
    torch.onnx.export(make_model(name).eval(), (inputs,), file, input_names=["x"], dynamo=False)
    return file.getvalue()


def make_step(options: argparse.Namespace) -> Callable[[], object]:
    if options.ours:
        shape = options.batch, options.size, options.size, 3
        network = options.ours.read_bytes()
        feed = {"image": torch.randint(256, shape, dtype=torch.uint8).numpy()}
    else:
        inputs = torch.rand(options.batch, 3, options.size, options.size)
        network, feed = exported(options.model, inputs), {"x": inputs.numpy()}
    cores = len(os.sched_getaffinity(0))
    if options.runtime == "onnxruntime":
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = cores
        runtime = onnxruntime.InferenceSession(network, settings)
        return lambda: runtime.run(None, feed)

    import openvino

    core = openvino.Core()
    hints = {"INFERENCE_PRECISION_HINT": options.precision, "INFERENCE_NUM_THREADS": cores}
    request = core.compile_model(core.read_model(network), "CPU", hints).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", choices=["onnxruntime", "openvino"])
    parser.add_argument("--model", required=True)
    parser.add_argument("--size", type=int, required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--ours", type=Path, help="an export of Lockstep's, to time in its place")
    options = parser.parse_args()
    if options.runtime == "onnxruntime" and options.precision == "bf16":
        parser.error("ONNX Runtime has no bf16 convolutions on a CPU")

    step = make_step(options)
    seconds = []
    for _ in range(options.steps + 1):
        start = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"step_ms": 1000 * statistics.median(seconds[1:])}))


if __name__ == "__main__":
    main()
