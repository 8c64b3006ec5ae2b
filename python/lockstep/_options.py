"""The recipe's keywords, which are the rows of the library's table of options."""

import datetime
import inspect
import os
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from . import _native
from ._errors import Error, wrong_type

F = TypeVar("F", bound=Callable[..., Any])
_FLAG, _INTEGER, _REAL, _TEXT, _SIZE, _SHAPE, _DURATION, _INTERVAL = range(8)


class _Row(NamedTuple):
    name: str
    type: int
    is_list: bool
    choices: list[str]
    help: str
    when_unset: str
    is_for_data: bool


_ROWS = {row[0]: _Row(*row) for row in _native.list_options() if row[0] != "profile"}


def _name(keyword: str) -> str:
    """`from` is a word of Python's."""
    return keyword.removesuffix("_")


def _keyword(name: str) -> str:
    return "from_" if name == "from" else name


def _text(kind: int, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if kind == _DURATION and not isinstance(value, str):
        return f"{value:f}s"
    if isinstance(value, tuple | list):
        return ("x" if kind in (_SIZE, _SHAPE) else ":").join(map(str, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def as_items(keyword: str, value: Any) -> list[str]:
    row = _ROWS[_name(keyword)]
    if not row.is_list:
        return [_text(row.type, value)]
    is_one = isinstance(value, str) or not hasattr(value, "__iter__")
    return [_text(row.type, each) for each in ([value] if is_one else value)]


def require_known(call: str, keywords: Mapping[str, Any], only_for_data: bool = False) -> None:
    for keyword in keywords:
        if keyword == "profile":
            raise wrong_type(f"{call} does not take profile.", "Use `lockstep train --profile`.")
        if (row := _ROWS.get(_name(keyword))) is None:
            try:
                _native.Options({keyword: []}, [], False)
            except Error as failure:
                raise wrong_type(failure.problem, failure.hint) from None
        if row is None or (only_for_data and not row.is_for_data):
            raise wrong_type(
                f"{call} does not take {keyword}.", f"help({call}) lists the keywords."
            )


def for_library(
    keywords: Mapping[str, Any], more: list[str], verbose: bool = False
) -> _native.Options:
    given = {_name(k): as_items(k, value) for k, value in keywords.items() if value is not None}
    return _native.Options(given, more, verbose)


def from_library(texts: Mapping[str, list[str]]) -> dict[str, Any]:
    convert: dict[int, Callable[[str], Any]] = {
        _FLAG: lambda text: text == "true",
        _INTEGER: int,
        _REAL: float,
    }
    found = {}
    for name, items in texts.items():
        values = [convert.get(_ROWS[name].type, str)(item) for item in items]
        found[_keyword(name)] = values if _ROWS[name].is_list else values[0]
    return found


def documented(function: F) -> F:
    """Puts the table's rows in a function's signature and docstring, for `help` and completion."""
    own = inspect.signature(function)
    named = [p for p in own.parameters.values() if p.kind is not p.VAR_KEYWORD]
    rows = [row for row in _ROWS.values() if row.name not in own.parameters]
    more = [
        inspect.Parameter(_keyword(row.name), inspect.Parameter.KEYWORD_ONLY, default=None)
        for row in rows
    ]
    lines = []
    for row in rows:
        choices = f" One of {', '.join(row.choices)}." if row.choices else ""
        usual = f" By default: {row.when_unset}." if row.when_unset else ""
        line = f"{_keyword(row.name)}: {row.help}.{choices}{usual}"
        lines.append(textwrap.fill(line, 96, initial_indent=" " * 4, subsequent_indent=" " * 8))
    function.__signature__ = own.replace(parameters=[*named, *more])  # type: ignore[attr-defined]
    function.__doc__ = (
        inspect.cleandoc(function.__doc__ or "") + "\n\nOptions:\n" + "\n".join(lines)
    )
    return function
