"""What to use in the place of a name of Keras's that Lockstep lacks."""

import re
from functools import partial
from types import ModuleType
from typing import NoReturn

# The first pattern that matches the whole name after "lockstep." gives the advice.
_ADVICE = {
    r"mixed_precision|DTypePolicy": 'Use Strategy(precision="bf16")',
    r"distribut(e|ion)": 'Make the model in a scope, such as Strategy("cpu:8").scope()',
    r"backend": "Its arithmetic is in lockstep.ops",
    r"GradientTape": "Call lockstep.gradients in a lockstep.function",
    r"preprocessing|utils\.(load_img|img_to_array|save_img)": (
        "lockstep.image reads, writes and augments images, and "
        "utils.image_dataset_from_directory reads folders of them"
    ),
    r"layers\.Random(Rotation|Zoom|Translation|Shear)": (
        "Map the dataset with lockstep.image.random_affine"
    ),
    r"layers\.Random(Brightness|Contrast|Saturation|ColorJitter)": (
        "Map the dataset with lockstep.image.random_color"
    ),
    r"layers\.(Random\w+|CenterCrop|MixUp|CutMix)": "Augmentation is in lockstep.image",
    r"layers\.Conv1D": "Reshape to [1, steps, channels], and use Conv2D with a kernel of (1, size)",
    r"layers\.[A-Z]\w*": "Subclass lockstep.Layer to write your own",
    r"(losses|metrics)\.\w+": "compile takes any function of (y_true, y_pred) in lockstep.ops",
    r"callbacks\.[A-Z]\w*": "Subclass lockstep.callbacks.Callback to write your own",
    r"optimizers\.\w+": "It has SGD, RMSprop, Adam, AdamW and Nadam",
    r"applications\.\w+": "applications.backbone_names() lists the backbones",
}


def missing(module: str, name: str) -> NoReturn:
    """When Python prints this error, it may add ". Did you mean" and the nearest name."""
    problem = f"module {module!r} has no attribute {name!r}"
    path = f"{module}.{name}".removeprefix("lockstep.")
    advice = next((text for each, text in _ADVICE.items() if re.fullmatch(each, path)), None)
    raise AttributeError(f"{problem}. {advice}" if advice else problem)


def advise_in(*modules: ModuleType) -> None:
    for module in modules:
        vars(module)["__getattr__"] = partial(missing, module.__name__)
