"""What Python's interface and the command line promise, and the record of it in signatures.txt.

A line of the record has a subject, such as a function, an argument or a flag, and its promises.
Losing a subject or a promise is a break. So is newly requiring something of callers.
"""

import argparse
import inspect
import re
import typing
from pathlib import Path

import public_api
import zarrjet as zj
import zarrjet.xarray
import zarrjet.zarr
from zarrjet.cli import make_parser

RECORD = Path(__file__).with_name("signatures.txt")
#: The one mark that binds callers and not zarrjet.
REQUIRED = "required"


def current():
    """The promises of each subject."""
    found = {}
    for module in public_api.MODULES:
        for entry in public_api.entries(module):
            found |= describe(entry)
    keys = {
        "zarrjet.Context.stats": zj.Context("cpu").stats(),
        "zarrjet.zarr.stats": zarrjet.zarr.stats().keys() - zj.Context("cpu").stats().keys(),
        "zarrjet.cufile.File.stats": zj.cufile.File(__file__).stats(),
        "zarrjet.xarray.Backend": zarrjet.xarray.Backend.open_dataset_parameters,
    }
    found |= {f"{owner}[{key}]": ["key"] for owner, names in keys.items() for key in names}
    return found | describe_command(make_parser())


def describe(entry):
    found = {entry.name: list(_promises(entry))}
    for position, parameter in enumerate(entry.parameters() or ()):
        annotation = _resolved(parameter.annotation, entry.value)
        if typing.get_origin(annotation) is typing.Unpack:
            names = typing.get_args(annotation)[0].__annotations__
            found |= {f"{entry.name}({name})": ["by name"] for name in names}
        elif entry.short_name not in public_api.PROTOCOLS:
            name, promises = _argument(parameter, position, annotation)
            found[f"{entry.name}({name})"] = promises
    for member in entry.members:
        found |= describe(member)
    for position, name in enumerate(getattr(entry.value, "_fields", ())):
        found[f"{entry.name}.{name}"].append(f"position {position}")
    return found


def _promises(entry):
    if entry.kind == "alias":
        yield f"same as {entry.original}"
    elif entry.kind in ("property", "field"):
        yield "attribute"
    else:
        yield entry.kind
    if entry.kind == "class":
        own = [cls for cls in entry.value.__mro__ if cls.__module__.startswith("zarrjet")]
        for base in entry.value.__mro__[1:-1]:
            if issubclass(base, BaseException) and base is not BaseException:
                yield f"is a {base.__module__.partition('.')[0]}.{base.__name__}"
            elif base not in own and any(base in cls.__bases__ for cls in own):
                yield f"is a {base.__name__}"


def _argument(parameter, position, annotation):
    if parameter.kind is parameter.VAR_POSITIONAL:
        return "*", [f"from position {position}"]
    if parameter.kind is parameter.VAR_KEYWORD:
        return "**", ["by any name"]
    promises = [] if parameter.kind is parameter.KEYWORD_ONLY else [f"position {position}"]
    if parameter.kind is not parameter.POSITIONAL_ONLY:
        promises.append("by name")
    default = parameter.default
    shown = default.__name__ if inspect.isfunction(default) else repr(default)
    promises.append(REQUIRED if default is parameter.empty else f"default {shown}")
    return parameter.name, promises + _takes(_literals(annotation))


def _resolved(annotation, function):
    """None where it names what is imported only for type checkers."""
    try:
        scope = vars(inspect.getmodule(function))
        return eval(annotation, scope) if isinstance(annotation, str) else annotation
    except NameError:
        return None


def _literals(annotation):
    parts = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Literal:
        return parts
    return [value for part in parts for value in _literals(part)]


def describe_command(parser):
    found = {parser.prog: ["command"]}
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                found |= describe_command(command)
        elif not isinstance(action, argparse._HelpAction):
            for name in action.option_strings or [str(positionals.index(action))]:
                found[f"{parser.prog}({name})"] = list(_option(action))
    return found


def _option(action):
    yield {0: "no value", "+": "values"}.get(action.nargs, "one value")
    if action.required:
        yield REQUIRED
    elif action.choices and action.default == action.choices:
        yield "default all"
    elif action.default is not argparse.SUPPRESS:
        yield f"default {action.default!r}"
    yield from _takes(action.choices or ())


def _takes(values):
    return sorted(f"takes {value!r}" for value in values)


def breaks(recorded, now):
    """In words, each change that could stop a program that worked."""
    for subject, promises in recorded.items():
        if subject not in now:
            yield f"{subject} is gone"
            continue
        for promise in promises:
            if promise not in (REQUIRED, *now[subject]):
                yield f"{subject} has lost: {promise}"
    for subject, promises in now.items():
        owner = subject.partition("(")[0]
        if REQUIRED in promises and owner in recorded and REQUIRED not in recorded.get(subject, ()):
            yield f"{subject} is now required"


def parse(text):
    lines = (re.fullmatch(r"(.*?): (.*)", line) for line in text.splitlines())
    return {line[1]: line[2].split("; ") for line in lines}


def render(subjects):
    return "".join(f"{name}: {'; '.join(subjects[name])}\n" for name in sorted(subjects))
