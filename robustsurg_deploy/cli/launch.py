"""The commands' entry points. They import nothing slow until Ctrl-C is taken care of."""

import os
import signal
import traceback
from collections.abc import Callable
from importlib import import_module
from types import FrameType

INTERRUPTED = 130


def catch_signals() -> None:
    """SIGTERM stops a command as Ctrl-C does. A Ctrl-C that the shell ignores stays ignored."""
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)


def _interrupt(number: int, frame: FrameType | None) -> None:
    # Libraries turn an exception during their import into other errors, or swallow it.
    stack = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
    if "<frozen importlib._bootstrap>" in stack:
        _leave()
    raise KeyboardInterrupt


def _leave() -> None:
    os.write(2, b"Interrupted\n")
    os._exit(INTERRUPTED)


def _entry(module: str, **options: str) -> Callable[[], None]:
    def run() -> None:
        try:
            catch_signals()
            import_module(f"{__package__}.{module}").main(**options)
        except KeyboardInterrupt:
            _leave()
        except SystemExit as ending:  # from here on, a signal must not print a traceback
            status = ending.code if isinstance(ending.code, int) else 1
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, lambda *_: os._exit(status))
            raise

    return run


main = _entry("main", prog_name="robustsurg")
segment, export, bench, train = map(_entry, ["segment", "export", "bench", "train"])
label, serve = map(_entry, ["label", "serve"])
evaluate, classify, protocol, app = map(_entry, ["evaluate", "classify", "protocol", "app"])
