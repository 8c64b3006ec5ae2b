"""Times training and prediction in Lockstep and in PyTorch, and prints tables of ratios."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from peers.measure import LOCKSTEP, PYTORCH, ROOT, Figures, in_turn, run, workload
from peers.pytorch_models import make_model
from torch.utils.flop_counter import FlopCounterMode

TIMED_MODEL = [str(ROOT / "build/bin/timed_model")]


@dataclass(frozen=True)
class Workload:
    model: str
    size: int
    batch: int
    speed: float
    """How many times as fast as the peer it must train."""

    def __str__(self) -> str:
        pixels = "4-32-3" if self.model == "mlp" else f"{self.size} px"
        return f"{self.model}, {pixels}, batch {self.batch}"

    def words(self, steps: int) -> list[str]:
        return workload(self.model, self.size, self.batch, 20000 if self.model == "mlp" else steps)


MAIN = [
    Workload("efficientnet_b0", 128, 32, 2.0),
    Workload("resnet50", 224, 16, 1.4),
    Workload("xception", 192, 16, 1.25),
    Workload("resnet18", 224, 32, 1.25),
]
OTHERS = [
    Workload("efficientnet_b3", 160, 12, 1.0),
    Workload("user-written", 128, 32, 1.0),
    Workload("mlp", 1, 32, 20),
]
PREDICTION_SPEED, MOST_MEMORY, MOST_START, LEAST_SHARE_ON_RECORDS = 1.3, 0.6, 0.6, 0.9


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def ratio(value: float, least: float = 0, most: float = float("inf")) -> str:
    return f"{value:.2f}x" + ("" if least <= value <= most else " (short)")


def milliseconds(side: Figures) -> str:
    return f"{side['step_ms']:,.{0 if side['step_ms'] > 10 else 3}f} ms"


def sgemm_rate() -> Figures:
    """GFLOP/s of the fastest of some large products, by the peer's BLAS or by its oneDNN."""
    a, best = torch.rand(2048, 2048), float("inf")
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


def compare(ours: list[str], words: list[str], setups: list[str], rounds: int) -> list[Figures]:
    """Lockstep's figures, those of the fastest set-up, and the machine's rate between them."""
    sides = {setup: partial(run, [*PYTORCH, *words, f"--setup={setup}"]) for setup in setups}
    own, peak, *peers = in_turn(
        {"ours": partial(run, ours + words), "sgemm": sgemm_rate, **sides}, rounds
    ).values()
    for setup, peer in zip(setups, peers, strict=True):
        print(f"  {setup}: {milliseconds(peer)}", file=sys.stderr)
    return [own, min(peers, key=lambda peer: peer["step_ms"]), peak]


def time_training(workloads: list[Workload], options: argparse.Namespace) -> None:
    print_header("training step", "Lockstep", "PyTorch", "speed", "memory", "start", "of SGEMM")
    for each in workloads:
        in_tool = each.model not in ("mlp", "user-written")
        words = each.words(options.steps)
        own, peer, peak = compare(
            LOCKSTEP if in_tool else TIMED_MODEL, words, options.setups, options.rounds
        )
        memory, start, share = (
            ratio(own["peak_rss_mb"] / peer["peak_rss_mb"], most=MOST_MEMORY),
            "",
            "",
        )
        if in_tool:
            start = ratio(own["first_step_s"] / peer["first_step_s"], most=MOST_START)
        if each.model != "mlp":
            rate = 1000 * step_gflop(each) / own["step_ms"]
            share = f"{rate / peak['gflops']:.0%} of {peak['gflops']:.0f}"
        sides = (f"{milliseconds(side)}, {side['peak_rss_mb']:,.0f} MB" for side in (own, peer))
        print_row(
            each, *sides, ratio(peer["step_ms"] / own["step_ms"], each.speed), memory, start, share
        )


def time_prediction(workloads: list[Workload], options: argparse.Namespace) -> None:
    print_header("prediction", "Lockstep", "PyTorch", "speed")
    # Folding BatchNorm only takes work away from the channels-last set-up.
    setups = ["frozen" if setup == "channels-last" else setup for setup in options.setups]
    for each in workloads:
        words = [*each.words(options.steps), "--predict"]
        own, peer, _ = compare(TIMED_MODEL, words, setups, options.rounds)
        speed = ratio(peer["step_ms"] / own["step_ms"], PREDICTION_SPEED)
        print_row(each, milliseconds(own), milliseconds(peer), speed)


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
    speed = ratio(bench["step_ms"] / train["step_ms"], LEAST_SHARE_ON_RECORDS)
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

    if "training" in options.tables:
        time_training(chosen(MAIN + OTHERS), options)
    if "prediction" in options.tables:
        time_prediction(chosen(MAIN), options)
    if "records" in options.tables and "LOCKSTEP_TEST_DATA" not in os.environ:
        print("Set LOCKSTEP_TEST_DATA to time training on records too.", file=sys.stderr)
    elif "records" in options.tables:
        # The fastest model asks the most of its input.
        time_records(MAIN[0], options)


if __name__ == "__main__":
    main()
