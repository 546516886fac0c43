"""`robustsurg COMMAND`, the same as `robustsurg-COMMAND`."""

from robustsurg_deploy.cli import bench, evaluate, export, segment, train
from robustsurg_deploy.cli.common import guarded, new_app

COMMANDS = {
    "segment": segment.segment,
    "export": export.export,
    "bench": bench.bench,
    "train": train.train,
    "eval": evaluate.evaluate,
}

main = new_app()
main.info.help = "Segment laparoscopic video. Research software, not a medical device."
main.info.no_args_is_help = True
for name, command in COMMANDS.items():
    main.command(name)(guarded(command))
