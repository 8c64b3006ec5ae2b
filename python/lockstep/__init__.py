"""Trains neural networks the Keras way, with the same numbers on any number of replicas.

    run = lockstep.train("flowers", out="run", preset="fast", val_split=0.2)

Or choose the layers yourself: a Keras 3 program runs with `import lockstep as keras`.
"""

from . import (
    _host,
    _native,
    activations,
    applications,
    callbacks,
    data,
    image,
    initializers,
    layers,
    losses,
    metrics,
    models,
    ops,
    optimizers,
    random,
    regularizers,
    retrieval,
    saving,
    summary,
    tune,
    utils,
)
from ._checkpoints import Checkpoints
from ._errors import Error, Suspended
from ._function import Function, function, gradients
from ._recipes import Matches, Predictions, Run, scan, train
from ._strategy import Strategy
from ._symbolic import KerasTensor
from ._tensor import Tensor
from ._variable import Variable
from .initializers import Initializer
from .layers import Input, Layer
from .losses import Loss
from .metrics import Metric
from .models import Model, Sequential
from .regularizers import Regularizer

__version__: str = _native.version

__all__ = [
    "Checkpoints",
    "Error",
    "Function",
    "Initializer",
    "Input",
    "KerasTensor",
    "Layer",
    "Loss",
    "Matches",
    "Metric",
    "Model",
    "Predictions",
    "Regularizer",
    "Run",
    "Sequential",
    "Strategy",
    "Suspended",
    "Tensor",
    "Variable",
    "activations",
    "applications",
    "callbacks",
    "data",
    "function",
    "gradients",
    "image",
    "initializers",
    "layers",
    "losses",
    "metrics",
    "models",
    "ops",
    "optimizers",
    "random",
    "regularizers",
    "retrieval",
    "saving",
    "scan",
    "summary",
    "train",
    "tune",
    "utils",
]

_host.start()
