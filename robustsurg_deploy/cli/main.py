"""`robustsurg COMMAND`, the same as `robustsurg-COMMAND`."""

from collections.abc import Callable

from robustsurg_deploy.cli import (
    app,
    bench,
    classify,
    evaluate,
    export,
    label,
    protocol,
    segment,
    serve,
    share,
    train,
)
from robustsurg_deploy.cli.common import guarded, new_app

COMMANDS: dict[str, Callable[..., None]] = {
    "segment": segment.segment,
    "share": share.share,
    "export": export.export,
    "bench": bench.bench,
    "label": label.label,
    "train": train.train,
    "eval": evaluate.evaluate,
    "classify": classify.classify,
    "protocol": protocol.protocol,
    "serve": serve.serve,
    "app": app.app,
}

main = new_app()
main.info.help = "Segment laparoscopic video. Research software, not a medical device."
main.info.no_args_is_help = True
for name, command in COMMANDS.items():
    main.command(name)(guarded(command))
