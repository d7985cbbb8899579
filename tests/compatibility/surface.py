"""What scripts may rely on: the OpenAPI schema, the commands, and `turnmark.client`."""

import ast
import hashlib
import inspect

import click

from tests.stack.server import ROOT
from turnmark import client
from turnmark.cli import main


def openapi():
    from drf_spectacular.generators import SchemaGenerator
    from drf_spectacular.renderers import OpenApiJsonRenderer
    from orjson import loads

    return loads(OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True), renderer_context={}))


def migration_sums():
    """Of the code, so that a formatter may still run over a released migration."""
    codes = {
        path: ast.unparse(ast.parse(path.read_text())) for path in sorted(ROOT.glob("*/migrations/0*.py"))
    }
    return {
        path.relative_to(ROOT).as_posix(): hashlib.sha256(code.encode()).hexdigest()
        for path, code in codes.items()
    }


def calls():
    """Each command and function, with what it takes."""
    return dict(_commands(main, "turnmark")) | dict(_functions())


def _commands(command, name):
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            yield from _commands(command.get_command(context, word), f"{name} {word}")
        return
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = [each for each in command.params if each not in arguments]
    takes = {
        "positional": [each.name for each in arguments],
        "named": sorted(word for each in options for word in [*each.opts, *each.secondary_opts]),
        "required": sorted(each.opts[0] for each in command.params if each.required),
        "choices": sorted(
            f"{each.opts[0]}={choice}"
            for each in command.params
            for choice in getattr(each.type, "choices", ())
        ),
    }
    yield name, takes


def _functions():
    for name in client.__all__:
        thing = getattr(client, name)
        if inspect.isfunction(thing):
            yield f"client.{name}", _takes(thing)
            continue
        yield f"client.{name}", {"bases": sorted(base.__name__ for base in thing.__mro__)}
        for method, function in inspect.getmembers(thing, inspect.isfunction):
            if method == "__init__" or not method.startswith("_"):
                yield f"client.{name}.{method}", _takes(function)


def _takes(function):
    given = inspect.signature(function).parameters.values()
    single = [each for each in given if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "positional": [each.name for each in single if each.kind != each.KEYWORD_ONLY],
        "named": sorted("**" if each.kind == each.VAR_KEYWORD else each.name for each in given),
        "required": sorted(each.name for each in single if each.default is each.empty),
    }
