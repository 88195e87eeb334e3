"""The command line, run inside Python. The native program hands over to it for what needs that."""

import os
import signal
import sys

from suitei._core import run_command


def main() -> int:
    # As in the native program, Ctrl-C or a closed pipe ends the process at once.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return run_command([b"suitei", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
