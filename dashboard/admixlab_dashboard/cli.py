"""The `admixlab` command: the engine's batch commands, and those that need the dashboard."""

from collections.abc import Sequence

from admixlab import cli

COMMANDS = cli.COMMANDS


def main(argv: Sequence[str] | None = None) -> int:
    return cli.main(argv, COMMANDS)
