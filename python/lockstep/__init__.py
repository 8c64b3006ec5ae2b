"""Trains neural networks the Keras way, with the same numbers on any number of replicas.

    run = lockstep.train("flowers", out="run", preset="fast", val_split=0.2)

Or choose the layers yourself: a Keras 3 program runs with `import lockstep as keras`.
"""

from typing import TYPE_CHECKING, Any

from . import (
    _host,
    _missing,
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

if TYPE_CHECKING:
    from ._recipes import (
        Embeddings,
        Explanations,
        Matches,
        Predictions,
        Run,
        SuspectLabel,
        embed,
        scan,
        train,
    )

__version__: str = _native.version

__all__ = [
    "Checkpoints",
    "Embeddings",
    "Error",
    "Explanations",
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
    "SuspectLabel",
    "Suspended",
    "Tensor",
    "Variable",
    "activations",
    "applications",
    "callbacks",
    "data",
    "embed",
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


def _on_first_use(name: str) -> Any:
    """The recipe's names, whose help would take an eighth of the import's time."""
    if name not in __all__:
        _missing.missing(__name__, name)
    from . import _recipes

    globals()[name] = found = getattr(_recipes, name)
    return found


if not TYPE_CHECKING:
    __getattr__ = _on_first_use


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_missing.advise_in(applications, callbacks, layers, losses, metrics, optimizers, utils)
_host.start()
