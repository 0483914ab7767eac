"""Where `hetero` and `python -m hetero` begin."""

import os
import signal


def main() -> None:
    # An import that is interrupted ends in a traceback, and there is nothing to clean up yet.
    previous = signal.getsignal(signal.SIGINT)
    if previous is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
    from hetero.cli import application

    signal.signal(signal.SIGINT, previous)
    application.main()


if __name__ == "__main__":
    main()
