"""Models: layers that can be compiled, fitted and saved."""

from ._model import Model, clone_model
from ._saving import load_model
from ._sequential import Sequential

__all__ = ["Model", "Sequential", "clone_model", "load_model"]
