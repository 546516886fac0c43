"""Ctrl-C and SIGTERM. No other module installs a handler, and this one imports nothing slow."""

import contextlib
import os
import signal
import threading
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import NoReturn

from robustsurg_deploy.support.stopping import Stop

SIGNALS = (signal.SIGINT, signal.SIGTERM)
INTERRUPTED_STATUS = 130


def interrupt_on_signals() -> None:
    """SIGTERM stops a command as Ctrl-C does. A Ctrl-C that the shell ignores stays ignored."""
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)


def _interrupt(number: int, frame: FrameType | None) -> None:
    # Libraries turn an exception during their import into other errors, or swallow it.
    files = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
    if "<frozen importlib._bootstrap>" in files:
        exit_interrupted()
    raise KeyboardInterrupt


def exit_interrupted() -> NoReturn:
    os.write(2, b"Interrupted\n")
    os._exit(INTERRUPTED_STATUS)


def exit_on_signals(status: int) -> None:
    """For a command that has ended, where a signal must not print a traceback."""
    for number in SIGNALS:
        signal.signal(number, lambda *_: os._exit(status))


@contextlib.contextmanager
def stopping_on_signals(stop: Stop) -> Iterator[None]:
    """The first signal sets `stop`, where an exception could strike inside a lock.

    A second one acts as it did before. Signals that the program does not handle are left alone.
    """
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield
        return
    earlier = {number: signal.getsignal(number) for number in SIGNALS}
    handlers = {number: handler for number, handler in earlier.items() if callable(handler)}

    def on_signal(number: int, frame: FrameType | None) -> None:
        if stop.is_set():
            handlers[signal.Signals(number)](number, frame)
        stop.set()

    try:
        for number in handlers:
            signal.signal(number, on_signal)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
