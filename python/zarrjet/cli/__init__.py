"""The `zarrjet` command. Each subcommand is a module with `configure` and `run`.

The subcommands and their flags are public. These modules are not.
"""

import argparse
import os
import re
import signal
import sys
import warnings
from collections.abc import Container, Sequence
from typing import Any, NoReturn

import zarrjet as zj
from zarrjet._storage import image_codecs
from zarrjet._terminal import note
from zarrjet.cli import bench, copy, demo, doctor, info, read, verify

__all__ = ["main"]

_COMMANDS = {
    "demo": demo,
    "info": info,
    "read": read,
    "verify": verify,
    "copy": copy,
    "bench": bench,
    "doctor": doctor,
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would stop working when a flag is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        note(f"zarrjet: error: {message} (see {self.prog} --help)")
        sys.exit(2)


def make_parser(configured: Container[str] = _COMMANDS) -> argparse.ArgumentParser:
    """Only the `configured` commands get their arguments, since those of `bench` load it."""
    parser = _Parser(prog="zarrjet", description="Moves Zarr arrays to and from GPU memory.")
    parser.add_argument("--version", action="version", version=f"zarrjet {zj.__version__}")
    json_help = "print the result as one JSON object"
    parser.add_argument("--json", action="store_true", help=json_help)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        if name in configured:
            module.configure(command)
        command.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help=json_help
        )
        command.set_defaults(run=module.run)
    return parser


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}"
    expected = (zj.Error, OSError, ValueError, IndexError, ImportError, MemoryError)
    if isinstance(error, expected) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    # argparse would take the selection "-5:" for an option, but not " -5:".
    words = [re.sub(r"^(?=-\d)", " ", word) for word in (sys.argv[1:] if argv is None else argv)]
    command = [word for word in words if not word.startswith("-")][:1]
    arguments = make_parser(command).parse_args(words)
    spelled = copy.with_flags if arguments.command == "copy" else str

    def warn(message: object, *_: Any, **__: Any) -> None:
        note(spelled(f"zarrjet: warning: {message}").replace('device="cpu"', "--device cpu"))

    try:
        with warnings.catch_warnings(), image_codecs.registering():
            warnings.showwarning = warn
            status: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("zarrjet: interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has gone, as `head` does. The flush at exit must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        note(spelled(f"zarrjet: error: {_describe(error)}"))
        return 1
    return status
