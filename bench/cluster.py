"""Times two ranks of one core each against two independent one-core processes that run at once.

The ratio is what keeping the ranks in step costs. PyTorch's DistributedDataParallel on gloo is
measured the same way, though it does less: its BatchNorm uses each rank's rows alone.
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from peers.measure import LOCKSTEP, PYTORCH, Figures, in_turn, run, workload
from peers.tables import fail_if_missed, print_header, print_row, ratio

ROWS = 16
BARS = {"Lockstep on MPI": 0.9}
MPIRUN = ["mpirun", "--allow-run-as-root", "-n", "2", "--bind-to", "core"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
LOOPBACK = ["--master-addr=127.0.0.1", "--master-port=29517"]


def rate(figures: Figures, rows: int) -> float:
    return 1000 * rows / figures["step_ms"]


def apart(command: list[str]) -> Figures:
    cores = sorted(os.sched_getaffinity(0))[:2]
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(run, [["taskset", "-c", str(core), *command] for core in cores])
        return {"rate": sum(rate(figures, ROWS) for figures in runs)}


def together(command: list[str]) -> Figures:
    return {"rate": rate(run(command), 2 * ROWS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=4, help="steps to time in each round")
    options = parser.parse_args()
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    one, two = (
        [*workload("resnet18", 224, rows, options.steps), "--threads=1"]
        for rows in (ROWS, 2 * ROWS)
    )
    trainers = {
        "Lockstep on MPI": (LOCKSTEP + one, [*MPIRUN, *LOCKSTEP, *two, "--strategy=mpi"]),
        "PyTorch DDP on gloo": (PYTORCH + one, TORCHRUN + LOOPBACK + PYTORCH[1:] + two),
    }
    print_header("ResNet-18, images a second", "two processes", "two ranks", "ratio")
    for name, (process, job) in trainers.items():
        sides = {"apart": partial(apart, process), "together": partial(together, job)}
        free, joined = (side["rate"] for side in in_turn(sides, options.rounds).values())
        print_row(
            name, f"{free:.1f}", f"{joined:.1f}", ratio(name, joined / free, BARS.get(name, 0))
        )
    fail_if_missed()


if __name__ == "__main__":
    main()
