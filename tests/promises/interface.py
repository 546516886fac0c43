"""What a release offers to programs: names, signatures, commands, flags and routes."""

import dataclasses
import inspect
from importlib import import_module, metadata

import typer

import robustsurg_deploy
from robustsurg_deploy.cli.main import main

ALSO_PUBLIC = {"apps.server": ["create_app", "serve"]}


def parameters(function):
    """Each one's name, whether it can be positional, and its default if it has a plain one."""
    listed = []
    for name, each in inspect.signature(function).parameters.items():
        is_plain = isinstance(each.default, str | int | float | None)
        default = "required" if each.default is each.empty else repr(each.default) * is_plain
        listed.append([name, each.kind is not each.KEYWORD_ONLY, default])
    return listed


def signatures():
    things = {name: getattr(robustsurg_deploy, name) for name in robustsurg_deploy.__all__}
    for module, names in ALSO_PUBLIC.items():
        things |= {
            f"{module}.{n}": getattr(import_module(f"robustsurg_deploy.{module}"), n) for n in names
        }
    found = {}
    for name, thing in things.items():
        is_error = inspect.isclass(thing) and issubclass(thing, Exception)
        found[name] = parameters(thing) if callable(thing) and not is_error else None
        if inspect.isclass(thing):
            fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
            found |= {f"{name}.{field.name}": None for field in fields}
            for member, value in vars(thing).items():
                if member == "__call__" or not member.startswith("_"):
                    found[f"{name}.{member}"] = (
                        parameters(value) if inspect.isfunction(value) else None
                    )
    return found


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
    from robustsurg_deploy.apps.server import create_app

    paths = create_app(robustsurg_deploy.Segmenter()).openapi()["paths"]
    return sorted(f"{method.upper()} {path}" for path in paths for method in paths[path])


def programs():
    return sorted(each.name for each in metadata.distribution("robustsurg-deploy").entry_points)


def describe():
    return {
        "signatures": signatures(),
        "flags": flags(),
        "routes": routes(),
        "programs": programs(),
    }
