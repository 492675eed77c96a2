"""The command line. A command is a module with `configure(parser)` and `run(args)`.

The module's doc string is its help. It imports the engine inside `run`, so that `--help` is instant.
"""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path

from admixlab import __version__
from admixlab.cli.flags import flag_of
from admixlab.cli.inputs import input_files
from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.process import lean_process
from admixlab.runtime.errors import InputError
from admixlab.runtime.interrupts import Terminated, terminating_cleanly
from admixlab.runtime.outputs import sparing, watching_rewrites
from admixlab.runtime.settings import WorkerSettings

# In the order of a study, as `--help` lists them.
COMMANDS = {
    "train": "admixlab.cli.train",
    "check": "admixlab.cli.check",
    "infer": "admixlab.cli.infer",
    "scan": "admixlab.cli.scan",
    "finemap": "admixlab.cli.finemap",
    "gwas": "admixlab.cli.gwas",
    "score": "admixlab.cli.score",
    "h2": "admixlab.cli.h2",
    "meta": "admixlab.cli.meta",
    "import": "admixlab.cli.import_calls",
    "export": "admixlab.cli.export",
    "merge": "admixlab.cli.merge",
    "power": "admixlab.cli.power",
    "panel": "admixlab.cli.panel",
    "simulate": "admixlab.cli.simulate",
}


def build_parser(commands: Mapping[str, str] = COMMANDS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="admixlab", description="Local ancestry, admixture mapping and heritability in admixed people."
    )
    parser.add_argument("--version", action="version", version=f"admixlab {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, home in commands.items():
        module = import_module(home)
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(subparser)
        add_settings(subparser, WorkerSettings)
        subparser.set_defaults(execute=module.run, flag_of=partial(flag_of, parser=subparser))
    return parser


def main(argv: Sequence[str] | None = None, commands: Mapping[str, str] = COMMANDS) -> int:
    args = build_parser(commands).parse_args(argv)
    args.words = ["admixlab", *(sys.argv[1:] if argv is None else argv)]
    alone = argv is None and args.command in COMMANDS
    with (
        lean_process("scheduler" in args) if alone else nullcontext(),
        terminating_cleanly(),
        watching_rewrites() as rewritten,
    ):
        try:
            return _execute(args)
        except KeyboardInterrupt as stop:
            status = 143 if isinstance(stop, Terminated) else 130
            return _fail(args.command, f"Interrupted. {_changes(rewritten)}", status)


def _changes(rewritten: list[Path]) -> str:
    outputs = [str(path) for path in rewritten if path.exists() and path.suffix != ".checkpoint"]
    return f"Already rewritten, whole: {', '.join(outputs)}." if outputs else "No earlier output was changed."


def _execute(args: argparse.Namespace) -> int:
    from admixlab.cli.terminal import reporting
    from admixlab.runtime.parallel import workers

    try:
        with reporting(), workers(**WorkerSettings(**settings_from(args, WorkerSettings)).as_dict()):
            _require_name(getattr(args, "out", None))
            with sparing(input_files(args)):
                args.execute(args)
    except InputError as error:
        return _fail(args.command, error.worded(args.flag_of))
    except OSError as error:
        return _fail(args.command, f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        return _fail(args.command, "Out of memory. Use fewer people or markers, or a larger machine.")
    return 0


def _require_name(out: str | None) -> None:
    """A folder as the prefix would give hidden files, such as results/.scan.tsv."""
    if out is not None and os.path.basename(out) in ("", ".", ".."):  # noqa: PTH119  (Path drops a last slash)
        raise InputError(f"--out {out} names only a folder. Add a name, as in results/study.", "out")


def _fail(command: str, message: str, status: int = 1) -> int:
    print(f"admixlab {command}: {message}", file=sys.stderr)
    return status
