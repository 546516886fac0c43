"""Run benchmarks by name and keep each one's figures in benchmarks/results."""

import argparse
import json
import os
from importlib import import_module
from pathlib import Path

from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.support.files import write_json

QUICK = ["latency", "paper", "dife", "peers", "video", "accuracy", "steadiness", "familiarity"]
QUICK += ["precision", "transcode", "instruments", "reports", "browser", "service", "memory"]
QUICK += ["views"]
LONG = ["soak", "stopping", "gpu", "text", "sharing", "distillation", "yolo"]
FOR_EACH_KIND_OF_CPU = ["latency", "transcode", "video"]


def instructions() -> str:
    """Those that INT8 convolutions use on this x86 processor, under Linux."""
    is_held_back = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"
    has_vnni = "_vnni" in Path("/proc/cpuinfo").read_text()
    return "VNNI" if has_vnni and not is_held_back else "AVX2"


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
        machine = {"cpu": cpu_name(), "instructions": instructions()}
        figures = machine | import_module(f"benchmarks.{name}").measure(arguments.data)
        stem = f"{name}.{instructions().lower()}" if name in FOR_EACH_KIND_OF_CPU else name
        write_json(arguments.out / f"{stem}.json", figures)
        print(name, json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
