"""Joins the library to this interpreter: its exceptions, its messages and its packages."""

import atexit
import sys
import threading
import time
import warnings
from pathlib import Path
from typing import Any

from . import _errors, _native

_PROGRESS, _INFO = 0, 1
_SECONDS_BETWEEN_LINES = 15
# Where Debian, Red Hat and SUSE keep them.
_CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Printer(threading.local):
    """Shows progress as a bar in a notebook or on a terminal, and else as a line now and then."""

    def __init__(self) -> None:
        self.hides_bar = False
        self._display: Any = None
        self._is_drawn = False
        self._last_line = time.monotonic()

    def __call__(self, level: int, text: str, fraction: float) -> None:
        if level == _PROGRESS:
            if not self.hides_bar:
                self._show_progress(text, fraction)
            return
        self._show_progress("", 0)
        if level == _INFO:
            self._write(text + "\n")
        else:
            file, line = _native.users_line()
            warnings.warn_explicit(text, RuntimeWarning, file or "lockstep", line)

    def _write(self, text: str) -> None:
        self._last_line = time.monotonic()
        print(text, end="", file=sys.stdout if _in_notebook() else sys.stderr, flush=True)

    def _show_progress(self, text: str, fraction: float) -> None:
        if _in_notebook():
            self._show_in_notebook(text, fraction)
        elif sys.stderr.isatty():
            import shutil

            if text or self._is_drawn:
                self._write("\r\x1b[K" + text[: shutil.get_terminal_size().columns - 1])
            self._is_drawn = bool(text)
        elif text and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._write(text + "\n")

    def _show_in_notebook(self, text: str, fraction: float) -> None:
        import html

        title, _, rest = text.partition(" [")
        words = f"{title}{rest.partition(']')[2]}"
        page = f'<progress value="{fraction:.4f}"></progress> <code>{html.escape(words)}</code>'
        bundle = {"text/html": page if text else "", "text/plain": text}
        if self._display is not None:
            self._display.update(bundle, raw=True)
        elif text:
            display = sys.modules["IPython.display"].display
            self._display = display(bundle, raw=True, display_id=True)
        if not text:
            self._display = None


printer = _Printer()


def say(text: str) -> None:
    """Prints a line where the library's own go."""
    printer(_INFO, text, 0)


def warn(text: str) -> None:
    """Warns at the user's line."""
    file, line = _native.users_line()
    warnings.warn_explicit(text, UserWarning, file or "lockstep", line)


def _find_files() -> tuple[list[str], str]:
    import ssl

    bundles = (ssl.get_default_verify_paths().cafile, *_CERTIFICATES)
    found = next((file for file in bundles if file and Path(file).is_file()), "")
    return [folder for folder in sys.path if folder], found


def start() -> None:
    folder = __file__.rpartition("/")[0]
    _native.start(folder, _errors.Error, _errors.from_native, printer, _find_files)
    atexit.register(_native.begin_to_exit)
