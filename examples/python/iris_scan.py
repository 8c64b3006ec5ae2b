"""A Talos-style scan of a small network on Fisher's irises, with a new strategy in every trial.

python iris_scan.py ../iris.csv FOLDER
"""

import argparse

import lockstep
from lockstep import layers, tune

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table")
parser.add_argument("folder")
parser.add_argument("--strategy", default="cpu:8")
parser.add_argument("--fraction", type=float, default=0.1, help="of the grid's 40 points")
args = parser.parse_args()

iris = lockstep.data.table(args.table)
train, val = (
    (part.column("features"), lockstep.utils.to_categorical(part.column("label")))
    for part in lockstep.data.split(iris.dataset, 0.3, stratify="label")
)
space: tune.Space = {
    "activation": ["relu", "elu"],
    "optimizer": ["Nadam", "Adam"],
    "batch_size": tune.steps(20, 50, 5),
    "epochs": [10, 20],
}


def run_trial(trial: tune.Trial) -> lockstep.callbacks.History:
    with lockstep.Strategy(args.strategy).scope():
        model = lockstep.Sequential(
            [
                lockstep.Input((4,)),
                layers.Dense(32, trial["activation"]),
                layers.Dense(3, "softmax"),
            ]
        )
    model.set_classes(iris.classes)
    model.compile(trial["optimizer"], lockstep.losses.LogCosh(), metrics=["accuracy"])
    rows = lockstep.data.Dataset.from_tensor_slices(train).cache().shuffle().repeat()
    history = model.fit(
        rows.batch(trial["batch_size"], drop_remainder=True),
        epochs=trial["epochs"],
        steps_per_epoch=4,
        validation_data=val,
        verbose=0,
    )
    trial.save(model)
    return history


print(tune.scan(args.folder, space, run_trial, fraction=args.fraction))

best = lockstep.models.load_model(f"{args.folder}/best")
print(f"The best model, loaded again, has a loss of {best.evaluate(*val, verbose=0)[0]:.6f}")
