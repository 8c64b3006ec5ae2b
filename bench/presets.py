"""Times `--preset fast` on the flowers beside a few lines of timm, and five folds beside one run.

Run it twice if the weights have yet to be downloaded.
"""

import argparse
import sys
from functools import partial

from peers.measure import ROOT, in_turn
from peers.tables import fail_if_missed, print_header, print_row, ratio
from peers.whole_runs import flowers, timed, train_fast

MOST_FOR_FOLDS = 1.3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    options = parser.parse_args()
    precision, val = f"--precision={options.precision}", f"--val={flowers('val')}"
    probe = [sys.executable, str(ROOT / "tests/peers/timm_probe.py"), flowers("train")]
    sides = {
        "timm": partial(timed, [*probe, val, precision]),
        "fast": partial(train_fast, val, precision),
        "one": partial(train_fast, "--val-split=0.2", precision),
        "folds": partial(train_fast, "--folds=5", precision),
    }
    timm, fast, one, folds = in_turn(sides, options.rounds).values()
    print_header(f"in {options.precision}", "seconds", "val_accuracy", "time beside the row above")
    for name, own, beside, most in (
        ("timm", timm, None, 0),
        ("`--preset fast`", fast, timm, 1),
        ("with `--val-split 0.2`", one, None, 0),
        ("with `--folds 5`", folds, one, MOST_FOR_FOLDS),
    ):
        share = ratio(name, own["seconds"] / beside["seconds"], 0, most) if beside else ""
        print_row(name, f"{own['seconds']:.1f}", f"{own['val_accuracy']:.3f}", share)
    fail_if_missed()


if __name__ == "__main__":
    main()
