"""The `lockstep` command."""

import signal
import sys

from . import _native


def main() -> None:
    """Runs the tool, which deals with signals itself."""
    for number in (signal.SIGINT, signal.SIGPIPE):
        if number != signal.SIGINT or signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, signal.SIG_DFL)
    sys.exit(_native.run_tool(["lockstep", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
