"""Run benchmarks by name and keep each one's figures in benchmarks/results."""

import argparse
import json
from importlib import import_module
from pathlib import Path

from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.support.files import write_json

QUICK = ["latency", "paper", "dife", "peers", "video", "accuracy", "steadiness", "familiarity"]
QUICK += ["precision", "transcode", "instruments", "reports", "browser", "service", "memory"]
QUICK += ["views"]
LONG = ["soak", "stopping", "gpu", "text", "sharing", "distillation", "yolo"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    choices = f"default: {' '.join(QUICK)}; also {' '.join(LONG)}"
    parser.add_argument("names", nargs="*", help=choices)
    parser.add_argument("--data", type=Path, required=True, help="see docs/development.md")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    arguments = parser.parse_args()
    for name in set(arguments.names) - {*QUICK, *LONG}:
        parser.error(f"no benchmark '{name}'")
    for name in arguments.names or QUICK:
        figures = {"cpu": cpu_name()} | import_module(f"benchmarks.{name}").measure(arguments.data)
        write_json(arguments.out / f"{name}.json", figures)
        print(name, json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
