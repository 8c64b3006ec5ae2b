"""Times training and prediction in Lockstep and in its peers, at each precision."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from peers.measure import LOCKSTEP, PYTORCH, ROOT, Figures, in_turn, run, workload
from peers.pytorch_models import make_model
from peers.tables import fail_if_missed, print_header, print_row, ratio
from torch.utils.flop_counter import FlopCounterMode

TIMED_MODEL = [str(ROOT / "build/bin/timed_model")]


@dataclass(frozen=True)
class Workload:
    model: str
    size: int
    batch: int
    speed: float
    """How many times as fast as PyTorch it must train in f32."""
    bf16_speed: float = 1.3
    memory: float = 0.6
    """The share of PyTorch's memory that it may take in f32."""

    def __str__(self) -> str:
        pixels = "4-32-3" if self.model == "mlp" else f"{self.size} px"
        return f"{self.model}, {pixels}, batch {self.batch}"

    def words(self, steps: int, precision: str = "f32") -> list[str]:
        steps = 20000 if self.model == "mlp" else steps
        return [f"--precision={precision}", *workload(self.model, self.size, self.batch, steps)]


MAIN = [
    Workload("efficientnet_b0", 128, 32, 2.0, 2.5),
    Workload("resnet50", 224, 16, 1.4),
    Workload("xception", 192, 16, 1.35),
    Workload("resnet18", 224, 32, 1.25),
    Workload("vit_small_patch16_224", 224, 16, 1.15, memory=0.7),
    Workload("convnext_tiny", 192, 16, 1.3, memory=0.7),
]
OTHERS = [
    Workload("densenet121", 192, 16, 1.3, memory=0.7),
    Workload("tf_efficientnetv2_s", 192, 16, 1.3, memory=0.7),
    Workload("efficientnet_b3", 160, 12, 1.0),
    Workload("user-written", 128, 32, 1.0),
    Workload("mlp", 1, 32, 20),
]
MOST_BF16_MEMORY, MOST_START, LEAST_SHARE_ON_RECORDS = 0.5, 0.6, 0.9
PREDICTION_BARS = {("f32", "PyTorch"): 1.3, ("bf16", "OpenVINO"): 0.6}


def milliseconds(side: Figures) -> str:
    return f"{side['step_ms']:,.{0 if side['step_ms'] > 10 else 3}f} ms"


def gemm_rate(precision: str) -> Figures:
    """GFLOP/s of the fastest of some large products, by the peer's BLAS or by its oneDNN."""
    a = torch.rand(2048, 2048, dtype=torch.float32 if precision == "f32" else torch.bfloat16)
    best = float("inf")
    for matrix in 5 * [a, a.to_mkldnn()]:
        start = time.perf_counter()
        torch.nn.functional.linear(matrix, matrix)
        best = min(best, time.perf_counter() - start)
    return {"gflops": 2 * 2048**3 / best / 1e9}


def step_gflop(each: Workload) -> float:
    """Three times the forward pass's products, with convolutions counted as direct sums."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        make_model(each.model)(torch.empty(each.batch, 3, each.size, each.size))
    return float(3 * counter.get_total_flops() / 1e9)


def in_pytorch(words: list[str], setups: list[str]) -> dict[str, Callable[[], Figures]]:
    return {setup: partial(run, [*PYTORCH, *words, f"--setup={setup}"]) for setup in setups}


def fastest(results: dict[str, Figures], setups: list[str]) -> Figures:
    for setup in setups:
        print(f"  {setup}: {milliseconds(results[setup])}", file=sys.stderr)
    return min((results[setup] for setup in setups), key=lambda peer: peer["step_ms"])


def time_training(workloads: list[Workload], precision: str, options: argparse.Namespace) -> None:
    title = f"training in {precision}"
    print_header(title, "Lockstep", "PyTorch", "speed", "memory", "start", "of a GEMM's rate")
    for each in workloads:
        in_tool = each.model not in ("mlp", "user-written")
        words, name = each.words(options.steps, precision), f"{title}, {each}"
        sides: dict[str, Callable[[], Figures]] = {
            "ours": partial(run, (LOCKSTEP if in_tool else TIMED_MODEL) + words),
            "gemm": partial(gemm_rate, precision),
            **in_pytorch(words, options.setups),
        }
        results = in_turn(sides, options.rounds)
        own, peer, peak = results["ours"], fastest(results, options.setups), results["gemm"]
        in_f32 = precision == "f32"
        bar, most = (each.speed, each.memory) if in_f32 else (each.bf16_speed, MOST_BF16_MEMORY)
        speed = ratio(name, peer["step_ms"] / own["step_ms"], bar)
        memory = ratio(f"{name}, memory", own["peak_rss_mb"] / peer["peak_rss_mb"], 0, most)
        start, share = "", ""
        if in_tool:
            start = ratio(
                f"{name}, start", own["first_step_s"] / peer["first_step_s"], 0, MOST_START
            )
        if each.model != "mlp":
            rate = 1000 * step_gflop(each) / own["step_ms"]
            share = f"{rate / peak['gflops']:.0%} of {peak['gflops']:.0f}"
        cells = (f"{milliseconds(side)}, {side['peak_rss_mb']:,.0f} MB" for side in (own, peer))
        print_row(each, *cells, speed, memory, start, share)


def time_prediction(workloads: list[Workload], precision: str, options: argparse.Namespace) -> None:
    runtimes = ["OpenVINO", "ONNX Runtime"] if precision == "f32" else ["OpenVINO"]
    python = subprocess.check_output([ROOT / "scripts/peer", "runtimes"], text=True).strip()
    program = [python, str(ROOT / "bench/peers/runtime_step.py")]
    # Folding BatchNorm only takes work away from the channels-last set-up.
    setups = ["frozen" if setup == "channels-last" else setup for setup in options.setups]
    title = f"prediction in {precision}"
    print_header(title, "Lockstep", "PyTorch", *runtimes)
    for each in workloads:
        words = each.words(options.steps, precision)
        sides: dict[str, Callable[[], Figures]] = {
            "ours": partial(run, [*TIMED_MODEL, *words, "--predict"]),
            **in_pytorch([*words, "--predict"], setups),
        }
        for name in runtimes:
            sides[name] = partial(run, [*program, name.lower().replace(" ", ""), *words])
        results = in_turn(sides, options.rounds)
        peers = {"PyTorch": fastest(results, setups)} | {name: results[name] for name in runtimes}
        cells = []
        for name, peer in peers.items():
            speed = peer["step_ms"] / results["ours"]["step_ms"]
            bar = PREDICTION_BARS.get((precision, name), 0)
            cells.append(f"{milliseconds(peer)}, {ratio(f'{title}, {each}, {name}', speed, bar)}")
        print_row(each, milliseconds(results["ours"]), *cells)


def train_on_records(each: Workload, records: Path) -> Figures:
    """The second epoch of `lockstep train`, in which nothing is compiled."""
    tool = LOCKSTEP[0]
    images = run([tool, "data", "verify", str(records), "--json"])["records"]
    with tempfile.TemporaryDirectory() as folder:
        words = [*each.words(0)[:-1], "--weights=none", "--epochs=2", f"--out={folder}/run"]
        subprocess.run([tool, "train", str(records), *words], check=True, capture_output=True)
        *_, last = csv.DictReader(Path(folder, "run/history.csv").read_text().splitlines())
    return {"step_ms": 1000 * float(last["seconds"]) * each.batch / images}


def time_records(each: Workload, options: argparse.Namespace) -> None:
    records = Path(os.environ["LOCKSTEP_TEST_DATA"], "flowers/tfrecords-jpeg-192x192/val")
    sides = {
        "train": partial(train_on_records, each, records),
        "bench": partial(run, LOCKSTEP + each.words(12)),
    }
    train, bench = in_turn(sides, options.rounds).values()
    print_header("on JPEG records", "`train`", "`bench`", "speed")
    speed = ratio("on JPEG records", bench["step_ms"] / train["step_ms"], LEAST_SHARE_ON_RECORDS)
    print_row(each, milliseconds(train), milliseconds(bench), speed)


def main() -> None:
    tables = ["training", "prediction", "records"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=3, help="steps to time in each round")
    parser.add_argument("--only", nargs="+", metavar="MODEL")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument(
        "--setups",
        nargs="+",
        choices=["channels-last", "contiguous", "compiled"],
        default=["channels-last"],
        help="of PyTorch; the fastest counts",
    )
    parser.add_argument(
        "--precisions",
        nargs="+",
        choices=["f32", "bf16"],
        help="by default f32, and bf16 too if this processor has instructions for it",
    )
    parser.add_argument("--avx2", action="store_true", help="keep both sides from AVX-512")
    options = parser.parse_args()
    if options.avx2:
        names = ["ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"]
        os.environ |= dict.fromkeys(names, "AVX2")
        os.environ |= {"LOCKSTEP_MAX_ISA": "avx2", "ATEN_CPU_CAPABILITY": "avx2"}
    build = ["cmake", "--build", str(ROOT / "build"), "--target", "timed_model"]
    subprocess.run(build, stdout=sys.stderr, check=True)

    def chosen(workloads: list[Workload]) -> list[Workload]:
        return [each for each in workloads if options.only is None or each.model in options.only]

    has_bf16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text().split() and not options.avx2
    for precision in options.precisions or (["f32", "bf16"] if has_bf16 else ["f32"]):
        if "training" in options.tables:
            time_training(chosen(MAIN + OTHERS if precision == "f32" else MAIN), precision, options)
        if "prediction" in options.tables:
            time_prediction(chosen(MAIN), precision, options)
    if "records" in options.tables and "LOCKSTEP_TEST_DATA" not in os.environ:
        print("Set LOCKSTEP_TEST_DATA to time training on records too.", file=sys.stderr)
    elif "records" in options.tables:
        # The fastest model asks the most of its input.
        time_records(MAIN[0], options)
    fail_if_missed()


if __name__ == "__main__":
    main()
