"""The exceptions, and the check for keywords that Lockstep lacks."""

from collections.abc import Mapping
from typing import Any

from . import _native


class Error(Exception):
    """What Lockstep raises. Each is also a `ValueError`, a `TypeError` or the like, by its kind.

    Raise one in a dataset's `map` to refuse an example, which `skip_bad_records` then skips.

    Attributes:
        kind: Such as "bad_data". Branch on this, and never on the words of a message.
        problem: What went wrong.
        hint: How to mend it, or "".
        subject: The file, record or layer that it is about, or "".
        option: The keyword that it concerns, or "".
        file: With `line`, the place in your program that it is blamed on.
    """

    kind = "unspecified"
    _number = 0

    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(problem, hint)
        self.problem = problem
        self.hint = hint
        self.subject = self.option = ""
        self.file, self.line = _native.users_line()

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}: " if self.line else ""
        return place + self.problem + (f"\n  {self.hint}" if self.hint else "")

    def __reduce__(self) -> Any:
        parts = {name: value for name, value in vars(self).items() if name != "_thrown"}
        if type(self) not in _CLASSES:
            return type(self), self.args, parts
        return from_native, (self._number, self.problem, self.hint, "", "", "", 0), parts


class Suspended(Error):  # noqa: N818
    """Training has saved all that it needs, and ended early. Make the same call again."""

    kind = "suspended"


# In the order of ErrorKind.
_BASES: dict[str, tuple[type[Exception], ...]] = {
    "unspecified": (RuntimeError,),
    "invalid_argument": (ValueError,),
    "usage": (ValueError,),
    "wrong_type": (TypeError,),
    "unknown_name": (ValueError, KeyError),
    "out_of_range": (ValueError, IndexError),
    "invalid_state": (RuntimeError,),
    "bad_data": (ValueError,),
    "missing_feature": (ValueError,),
    "ambiguous": (ValueError,),
    "not_found": (FileNotFoundError,),
    "already_exists": (FileExistsError,),
    "io": (OSError,),
    "network": (ConnectionError,),
    "unavailable": (RuntimeError,),
    "out_of_memory": (MemoryError,),
    "numerical": (FloatingPointError,),
    "backend": (RuntimeError,),
    "interrupted": (RuntimeError,),
}


def _class_for(number: int, kind: str, bases: tuple[type[Exception], ...]) -> type[Error]:
    members = {"kind": kind, "_number": number, "__module__": "lockstep"}
    return type(bases[0].__name__, (Error, *bases), members)


_CLASSES: list[type[Error]] = [
    *(_class_for(i, *entry) for i, entry in enumerate(_BASES.items())),
    Suspended,
]
Suspended._number = len(_BASES)


def from_native(
    number: int, problem: str, hint: str, subject: str, option: str, file: str, line: int
) -> Error:
    made = _CLASSES[number](problem, hint)
    made.subject, made.option = subject, option
    if line:
        made.file, made.line = file, line
    return made


def error(problem: str, hint: str = "", kind: str = "invalid_argument") -> Error:
    return _CLASSES[list(_BASES).index(kind)](problem, hint)


def wrong_type(problem: str, hint: str = "") -> Error:
    return error(problem, hint, "wrong_type")


def wrong_state(problem: str, hint: str = "") -> Error:
    return error(problem, hint, "invalid_state")


def choice(what: str, name: Any, known: Mapping[Any, Any]) -> Any:
    """The entry of that name. An unknown name is an error that lists the others."""
    if name not in known:
        names = ", ".join(map(repr, known))
        raise error(f"there is no {what} {name!r}.", f"Choose from {names}.", "unknown_name")
    return known[name]


# Keywords of Keras's that Lockstep lacks, with the values that ask for what it does anyway.
_HARMLESS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(
        (
            *("amsgrad", "append", "crop_to_aspect_ratio", "double_checkpoint", "expand_nested"),
            *("invert", "keepdims", "mask_zero", "multi_label", "pad_to_aspect_ratio", "renorm"),
            *("return_attention_scores", "run_eagerly", "show_trainable", "skip_mismatch"),
            *("write_images", "write_steps_per_second", "cycle", "raise_error", "optional"),
        ),
        (False,),
    ),
    **dict.fromkeys(("autocast", "auto_scale_loss", "center", "scale", "safe_mode"), (True,)),
    **dict.fromkeys(("cooldown", "profile_batch", "embeddings_freq", "num_regressors"), (0,)),
    **dict.fromkeys(("steps_per_execution", "validation_freq"), (1,)),
    **dict.fromkeys(("sparse", "ragged", "zipped"), (None, False)),
    "axis": (-1, [-1], (-1,)),
    "class_aggregation": ("uniform_average",),
    "curve": ("ROC",),
    "data_format": (None, "channels_last"),
    "dtype": (None, "float32", "mixed_bfloat16"),
    "interpolation": ("bilinear",),
    "jit_compile": ("auto", True),
    "separator": (",",),
    "summation_method": ("interpolation",),
    "synchronized": (False, True),
    "kernel_initializer": ("glorot_uniform",),
    "bias_initializer": ("zeros",),
}
_ADVICE = {
    "run_eagerly": "Steps are always traced. Use ops.print, or call a layer on NumPy arrays.",
    "steps_per_execution": "Leave it out: no Python runs between the steps of fit.",
    "data_format": "Images are [batch, height, width, channels].",
    "dtype": 'Weights are float32. For mixed precision, use Strategy(precision="bf16").',
    "mask_zero": "Give MultiHeadAttention an attention_mask.",
    "seed": "Random numbers follow the model's seed: see utils.set_random_seed.",
}


def refuse(owner: str, keywords: Mapping[str, Any]) -> None:
    """Raises for each keyword that is left over, unless it has the value that does nothing."""
    for name, value in keywords.items():
        is_plain = value is None or isinstance(value, bool | int | float | str | list | tuple)
        if not is_plain or value not in _HARMLESS.get(name, (None,) if _is_keras(name) else ()):
            shown = f"{name}={value!r}" if is_plain else name
            made = wrong_type(
                f"Lockstep's {owner} does not take {shown}.",
                _ADVICE.get(name, f"Leave it out. help({owner}) lists the keywords."),
            )
            made.option = name
            raise made


def _is_keras(name: str) -> bool:
    """Whether Keras has such a keyword, whose default is None."""
    return name.endswith(("_constraint", "_regularizer")) or name in {
        *("attention_axes", "baseline", "batch_size", "constraint", "ema_overwrite_frequency"),
        *("ignore_class", "initial_value_threshold", "label_weights", "layer_range", "mask"),
        *("line_length", "lora_rank", "loss_scale_factor", "noise_shape", "num_labels", "seed"),
        *("positions", "thresholds", "top_k", "weight_decay", "threshold", "output_padding"),
    }
