"""How a command that runs an engine is stopped."""

import signal


def interrupt_on_termination() -> None:
    """Make `kill` and a closed terminal unwind the stack as Ctrl-C does, so that we exit only after the engine."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
