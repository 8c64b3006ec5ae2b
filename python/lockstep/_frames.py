"""Arrays, frames and items as data for a recipe. The library reads them as it would a file."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from . import _arrays, _host, _native
from ._arrays import Array
from ._errors import error, wrong_type
from .data import Dataset

Columns = dict[str, Array]


def _parquet_files(path: str) -> list[str]:
    if Path(path).is_dir():
        files = sorted(
            str(file) for file in Path(path).iterdir() if not file.name.startswith((".", "_"))
        )
    else:
        files = [path] if Path(path).exists() else sorted(glob.glob(path))  # noqa: PTH207
    return files if all(file.endswith((".parquet", ".pq")) for file in files) else []


def _read_parquet(files: list[str]) -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        hint = "Run pip install 'lockstep-nn[parquet]'."
        raise error(f"{files[0]} is Parquet, which needs pyarrow.", hint, "unavailable") from None
    # With a column for each pixel, a file's footer is larger than pyarrow's usual limit.
    return pyarrow.parquet.read_table(files, partitioning=None, thrift_container_size_limit=2**30)


def index_name(data: Any) -> str | None:
    """That of a frame whose index is one more column."""
    frame = data[0] if _is_pair(data) else data
    name = getattr(getattr(frame, "index", None), "name", None)
    return name if isinstance(name, str) and name not in getattr(frame, "columns", [name]) else None


def _columns_of(data: Any) -> Columns | None:
    if hasattr(data, "column_names") and hasattr(data, "columns"):
        # pandas stores its row numbers so.
        pairs = zip(data.column_names, data.columns, strict=True)
        return {
            # A gap among categories would otherwise come out as one of them.
            n: (c.cast(c.type.value_type) if hasattr(c.type, "index_type") else c).to_numpy(
                zero_copy_only=False
            )
            for n, c in pairs
            if not n.startswith("__index_level_")
        }
    if hasattr(data, "columns"):
        if len(set(data.columns)) != len(data.columns):
            raise error("the frame has two columns of one name.", "Rename one.", "bad_data")
        if index_name(data):
            data = data.reset_index()
        return {str(name): data[name].to_numpy() for name in data.columns}
    if isinstance(data, Mapping):
        return {str(name): _arrays.as_numpy(column) for name, column in data.items()}
    if _arrays.is_array(data):
        array = np.asarray(data)
        return (
            {f"x{i}": column for i, column in enumerate(array.T)}
            if array.ndim == 2
            else {"image": array}
        )
    return None


def _targets_of(y: Any, task: str) -> Columns:
    """One-hot rows become class numbers."""
    name = y.name if isinstance(getattr(y, "name", None), str) else "label"
    if hasattr(y, "columns") or isinstance(y, Mapping):
        return {k: column for k, column in (_columns_of(y) or {}).items() if k != index_name(y)}
    array = _arrays.as_numpy(y)
    if array.ndim < 2 or array.shape[1:] == (1,):
        return {name: array.ravel()}
    if array.ndim > 2:
        raise wrong_type(
            f"y has the shape {array.shape}.", "Give a label or a row for each example."
        )
    is_one_hot = np.isin(array, (0, 1)).all() and (array.sum(1) == 1).all()
    if is_one_hot and task not in ("regress", "multi-label"):
        return {name: array.argmax(1)}
    return {f"{name}{i}": column for i, column in enumerate(array.T)}


def _is_pair(data: Any) -> bool:
    return isinstance(data, tuple) and len(data) == 2


def _joined(x: Any, y: Any, task: str, labels: Sequence[str]) -> Columns:
    inputs = _columns_of(
        np.asarray(x) if isinstance(x, list | tuple) and x and not _is_image(x[0]) else x
    )
    if inputs is None:
        inputs = {"image": np.fromiter(x, object)}
    targets = _targets_of(y, task)
    if len(labels) == len(targets) and not targets.keys() & set(labels):
        targets = dict(zip(labels, targets.values(), strict=True))
    if shared := [name for name in targets if name in inputs]:
        raise error(f'both x and y have "{shared[0]}".', "Drop it from x.", "bad_data")
    return inputs | targets


def label_names(data: Any, task: str) -> list[str] | None:
    """For `(x, y)`, where nothing needs to be guessed."""
    return list(_targets_of(data[1], task)) if _is_pair(data) else None


def _pixels(image: Any) -> Any:
    """A file's bytes, or `[height, width, channels]`, from what datasets hold."""
    if isinstance(image, Mapping):
        return image.get("bytes") or Path(image["path"]).read_bytes()
    if isinstance(image, bytes):
        return image
    if hasattr(image, "getbands") and image.mode not in ("L", "RGB", "RGBA", "I;16", "F"):
        image = image.convert("RGB")
    array = np.asarray(image)
    if array.ndim == 3 and array.shape[0] in (1, 3) and array.shape[2] > 4:
        array = array.transpose(1, 2, 0)
    if array.dtype.kind in "iub" and 0 <= array.min() <= array.max() <= 255:
        return array.astype("uint8", copy=False)
    return array.astype("float32", copy=False)


def _is_image(cell: Any) -> bool:
    is_file = isinstance(cell, bytes) or (isinstance(cell, Mapping) and "bytes" in cell)
    return is_file or hasattr(cell, "getbands") or (_arrays.is_array(cell) and np.ndim(cell) >= 2)


def _as_record(cells: Mapping[str, Any]) -> dict[str, Any]:
    """With the three dtypes that a TFRecord file has."""
    record = {}
    for name, cell in cells.items():
        if _is_image(cell):
            record[name] = _pixels(cell)
        elif cell is not None:
            array = _arrays.as_numpy(cell)
            record[name] = array.astype("int64") if array.dtype.kind in "iub" else array
    return record


class _Records:
    def __init__(self, count: int, cells: Callable[[int], Mapping[str, Any]]) -> None:
        self._count, self._cells = count, cells

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, position: int) -> dict[str, Any]:
        return _as_record(self._cells(position))


def _cells_of(item: Any) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    parts = tuple(item) if isinstance(item, tuple | list) else (item,)
    if len(parts) > 2:
        raise wrong_type(f"an item has {len(parts)} parts.", "Give (image, label), or a dict.")
    return dict(zip(("image", "label"), parts, strict=False))


def _stacked(items: Any) -> Any:
    """Items that are rows of numbers make a table."""
    cells = [_cells_of(items[i]) for i in range(len(items))]
    columns = {name: np.array([np.asarray(each[name]) for each in cells]) for name in cells[0]}
    if "image" not in columns:
        return columns
    return (columns["image"], columns["label"]) if "label" in columns else columns["image"]


def _joined_pixels(columns: Columns, shape: Any) -> Columns:
    """Numbered columns, such as "0" or "pixel0" and on, as one of images. Else they stay so."""
    sides = [int(side) for side in (shape.lower().split("x") if isinstance(shape, str) else shape)]
    numbered = [
        name
        for name in columns
        if re.fullmatch(r"\D*\d+", name) and columns[name].dtype.kind in "iuf"
    ]
    if len(numbered) != np.prod(sides):
        return columns
    pixels = np.stack([columns.pop(name) for name in numbered], axis=1)
    return {"image": pixels.reshape(-1, *sides), **columns}


def _word(cell: Any) -> str:
    if isinstance(cell, np.datetime64):
        cell = np.datetime_as_string(cell, "auto")
    if isinstance(cell, list | np.ndarray):
        return " ".join(map(str, cell))
    return "" if cell is None or str(cell) in ("nan", "<NA>", "NaT") else str(cell)


def _offer_table(what: str, columns: Columns, rows: int) -> _native.Offer:
    flat: Columns = {}
    for name, column in columns.items():
        parts = column.reshape(rows, -1).T if column.ndim > 1 else [column]
        flat |= {f"{name}{i}" if len(parts) > 1 else name: part for i, part in enumerate(parts)}
    cells: list[tuple[Any, list[str]]] = []
    for column in flat.values():
        is_exact = column.dtype.kind in "fb" or (
            column.dtype.kind in "iu" and abs(column).max() < 2**53
        )
        words = [] if is_exact else [_word(cell) for cell in column]
        cells.append((np.ascontiguousarray(column, "float64") if is_exact else np.zeros(0), words))
    return _native.offer_table(what, list(flat), cells, rows)


def _offer(
    data: Any, raw_shape: Any, task: str, labels: Sequence[str], kept: list[Any]
) -> _native.Offer:
    what = "arrays" if isinstance(data, tuple | Mapping | np.ndarray) else type(data).__name__
    if isinstance(data, Dataset):
        source = data
        data = _Records(data._handle.examples or len(data), lambda i: _cells_of(source.example(i)))
    if (
        columns := _joined(data[0], data[1], task, labels) if _is_pair(data) else _columns_of(data)
    ) is None:
        if not hasattr(data, "__len__") or not hasattr(data, "__getitem__"):
            hint = "Give a path, arrays, a frame, or anything with a length and items."
            raise wrong_type(f"a {what} is no data for a recipe.", hint)
        if len(data) and not any(map(_is_image, _cells_of(data[0]).values())):
            return _offer(_stacked(data), raw_shape, task, labels, kept)
        records = _Records(len(data), lambda i: _cells_of(data[i]))
    else:
        lengths = {name: len(column) for name, column in columns.items()}
        if len(set(lengths.values())) != 1 or not (rows := max(lengths.values())):
            raise error(
                f"the data needs equally many rows in each column, but has {lengths}.",
                kind="bad_data",
            )
        table = columns if raw_shape is None else _joined_pixels(columns, raw_shape)
        if not any(_is_image(column[0]) for column in table.values()):
            return _offer_table(what, table, rows)
        records = _Records(rows, lambda i: {name: column[i] for name, column in table.items()})
    kept.append(dataset := Dataset.from_items(records))
    return _native.offer_records(what, dataset._handle)


def require_like_training(data: Any, options: Mapping[str, Any]) -> None:
    """A plain array has no names, by which the library could see that it is of another form."""
    x = data[0] if _is_pair(data) else data
    if not isinstance(x, np.ndarray) or not x.size:
        return
    columns = {name.split()[0] for name in options.get("columns") or ()}
    if x.ndim == 2 and columns and "size" not in options and f"x{x.shape[1] - 1}" not in columns:
        _host.warn(f"the run reads {len(columns)} columns, and not the last of these {x.shape[1]}.")
    if x.ndim == 3 and x.shape[2] in (1, 3):
        hint = "For one image, give image[None]."
        raise error(
            f"the shape {x.shape} is that of one image, and not of several.", hint, "bad_data"
        )
    if x.ndim > 2 and x.dtype.kind == "f":
        black, white = map(float, options.get("pixel_range", "0:1").split(":"))
        greatest = float(np.nanmax(x[:100]))
        if not 1 / 50 < (greatest - black) / (white - black) < 4:
            _host.warn(
                f"the run takes float pixels from {black:g} to {white:g}, "
                f"but these reach {greatest:g}. Scale them as in training."
            )


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


@contextmanager
def offered(raw_shape: Any, task: str, label: Any) -> Iterator[Callable[[Any], list[str]]]:
    """Gives a function from data to the names by which, meanwhile, the library can open it.

    The `y` of a pair takes the name or the names in `label`.
    """
    labels = [label] if isinstance(label, str) else list(label or ())
    offers: list[_native.Offer] = []
    kept: list[Any] = []

    def names_for(data: Any) -> list[str]:
        paths = [data] if is_path(data) else data if isinstance(data, list) else []
        if paths and all(map(is_path, paths)):
            found = [_parquet_files(os.fspath(path)) for path in paths]
            if not all(found):
                return [os.fspath(path) for path in paths]
            data = _read_parquet([file for files in found for file in files])
        offers.append(_offer(data, raw_shape, task, labels, kept))
        return [offers[-1].name]

    try:
        yield names_for
    finally:
        for offer in offers:
            offer.close()
