"""Saving and loading a whole model. What only Python needs is in its metadata, as "python"."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import _config, _host, _native
from .._errors import Error, error, refuse, wrong_state
from ..layers import _core
from ._model import Model
from ._sequential import Sequential

_KEY = "python"
_VERSION = 1


def save(model: Model, folder: str, overwrite: bool) -> None:
    model._attach_all()
    if model._graph() is None and not model._has_own_call():
        raise wrong_state(
            "a model without inputs or a call method cannot be saved whole.",
            "Build it, or use save_weights.",
        )
    library_model, graph = model._library_model(), None if model._has_own_call() else model._graph()
    facts: dict[str, Any] = {
        "version": _VERSION,
        "sequential": isinstance(model, Sequential),
        "name": model._core.name,
    }
    facts["structures"] = _config.serialize(graph.structures()) if graph else None
    if (compiled := model._compiled) is not None:
        try:
            facts["compile"] = _config.serialize(
                {"optimizer": compiled.optimizer, **compiled.options}
            )
        except Error as failure:
            _host.warn(f"the model is saved as not compiled: {failure.problem}")
    library_model.metadata = {**library_model.metadata, _KEY: json.dumps(facts)}
    library_model.save(folder, overwrite)


def _facts_of(handle: _native.Model) -> dict[str, Any]:
    facts: dict[str, Any] = json.loads(handle.metadata.get(_KEY, "{}"))
    if facts.get("version", _VERSION) != _VERSION:
        raise error("a newer Lockstep has saved this model.", "Use that one.", "bad_data")
    return facts


def around(handle: _native.Model) -> Model:
    """A Python model for one that the library has loaded."""
    facts = _facts_of(handle)
    if (body := handle.children().get("")) is not None and isinstance(
        model := _core.python_layer_for(body), Model
    ):
        model._wrapped, model._signature = handle, handle.network_inputs()
        return model
    structures = _config.deserialize(facts.get("structures"))
    if _native.is_delf(handle):
        from ..applications import Delf

        return Delf._around(handle, structures)
    if not facts.get("sequential"):
        return Model._around(handle, structures)
    model = Sequential._around(handle, structures)
    graph = model._model_graph
    assert graph is not None
    model._stack, model._first_input = [node.layer for node in graph.nodes], graph.input
    model._takes_any_size = handle.takes_any_size
    return model


def _is_archive(file: "str | os.PathLike[str]") -> bool:
    # Here, since it brings in every compression module.
    import zipfile

    return zipfile.is_zipfile(file)


def load_model(
    filepath: "str | os.PathLike[str]",
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    **kwargs: Any,
) -> Model:
    """Opens what `Model.save`, `lockstep.train`, the tool or a C++ program has saved.

    It runs no code from the files. Your own classes need only have been defined; your own functions
    must be in `custom_objects`, or have been registered.
    """
    refuse("load_model", kwargs)
    if Path(filepath).is_file() and _is_archive(filepath):
        raise error(
            f"{filepath} is an archive, such as Keras itself writes.",
            "Build the same model here, and give set_weights what Keras's get_weights gives.",
            "bad_data",
        )
    with _config.given_objects(custom_objects), _core.loading():
        for name, thing in (custom_objects or {}).items():
            if isinstance(thing, type):
                _core.register(name)
        model = around(handle := _native.load(os.fspath(filepath)))
        if compile and (options := _facts_of(handle).get("compile")):
            Model.compile(model, **_config.deserialize(options))
    return model
