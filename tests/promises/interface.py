"""What the user docs offer to programs: names, signatures, commands, flags and routes."""

import inspect
import pkgutil
from importlib import metadata

import numpy as np
import typer

from robustsurg_deploy import OverlayStyle, Reports, Segmenter, StoredMask
from robustsurg_deploy.cli.main import main
from robustsurg_deploy.runtime.classifier import Classification
from robustsurg_deploy.service.api import create_service
from robustsurg_deploy.video.phantom import Phantom

# Add to these what docs/api.md or the programs in apps/ newly show.
NAMES = ["RobustSurgError"]
CALLS = [
    "Classifier",
    "Classifier.__call__",
    "Classifier.batch",
    "Overlay",
    "Overlay.__call__",
    "OverlayStyle",
    "Reports.with_cases",
    "Result.plot",
    "Result.to_supervision",
    "Segmenter",
    "Segmenter.__call__",
    "Segmenter.batch",
    "Segmenter.session",
    "Segmenter.stream",
    "Session.__call__",
    "apps.server:create_app",
    "apps.server:serve",
    "read_masks",
    "read_reports",
]
ATTRIBUTES = {
    "Classification": ["activation", "label", "probabilities"],
    "Instrument": ["box", "confidence", "mask", "name", "name_confidence", "tip", "track", "xyxy"],
    "Reports": ["events", "frames", "instruments", "recordings", "tracks"],
    "Result": [
        *("box", "confidence", "familiar", "frame", "index"),
        *("instruments", "logits", "mask", "time"),
    ],
    "Segmenter": ["backend", "classes", "description", "instrument_names"],
    "StoredMask": ["classes", "index", "mask", "time"],
}
UNDOCUMENTED_PARAMETERS = {"self", "caption", "stop"}


def find(name):
    """`Class.method` in the package itself, or `module:name` within it."""
    separator = "." if ":" in name else ":"
    return pkgutil.resolve_name(f"robustsurg_deploy{separator}{name}")


def parameters(function):
    """Each one's name, whether it can be positional, and its default."""
    listed = []
    for name, each in inspect.signature(function).parameters.items():
        is_positional = each.kind is not each.KEYWORD_ONLY
        if function is OverlayStyle:  # the docs give its fields no order
            is_positional = False
        default = "required" if each.default is each.empty else repr(each.default)
        if name not in UNDOCUMENTED_PARAMETERS:
            listed.append([name, is_positional, default])
    return listed


def examples():
    """An instance of each class whose attributes the docs list."""
    segmenter = Segmenter()
    result = segmenter(Phantom().draw(0)[0])
    return {
        "Classification": Classification("label", np.ones(1), np.ones((1, 1))),
        "Instrument": result.instruments[0],
        "Reports": Reports(*[None] * 5),
        "Result": result,
        "Segmenter": segmenter,
        "StoredMask": StoredMask(0, 0, result.mask),
    }


def flags():
    return {
        name: {
            flag: "required" if each.required else str(each.default)
            for each in command.params
            for flag in each.opts + each.secondary_opts
        }
        for name, command in typer.main.get_command(main).commands.items()
    }


def routes():
    """The service's. The app's are private to its page."""
    listed = []
    for route in create_service(Segmenter()).routes:
        methods = getattr(route, "methods", ["WEBSOCKET"])
        listed += [f"{method} {route.path}" for method in methods if method != "HEAD"]
    return sorted(listed)


def programs():
    return sorted(each.name for each in metadata.distribution("robustsurg-deploy").entry_points)


def describe():
    return {
        "names": NAMES,
        "attributes": ATTRIBUTES,
        "signatures": {name: parameters(find(name)) for name in CALLS},
        "flags": flags(),
        "routes": routes(),
        "programs": programs(),
    }
