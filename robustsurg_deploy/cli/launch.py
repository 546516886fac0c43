"""The commands' entry points. They import nothing slow until Ctrl-C is taken care of."""

from collections.abc import Callable
from importlib import import_module

from robustsurg_deploy.support.signals import (
    exit_interrupted,
    exit_on_signals,
    interrupt_on_signals,
)


def _entry(module: str, **options: str) -> Callable[[], None]:
    def run() -> None:
        try:
            interrupt_on_signals()
            import_module(f"{__package__}.{module}").main(**options)
        except KeyboardInterrupt:
            exit_interrupted()
        except SystemExit as ending:
            exit_on_signals(ending.code if isinstance(ending.code, int) else 1)
            raise

    return run


main = _entry("main", prog_name="robustsurg")
segment = _entry("segment")
share = _entry("share")
export = _entry("export")
bench = _entry("bench")
label = _entry("label")
train = _entry("train")
evaluate = _entry("evaluate")
classify = _entry("classify")
protocol = _entry("protocol")
serve = _entry("serve")
app = _entry("app")
