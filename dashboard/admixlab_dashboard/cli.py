"""The `admixlab` command: the engine's batch commands, and those that need the dashboard."""

from collections.abc import Sequence

from admixlab import cli

COMMANDS = cli.COMMANDS | {
    "serve": "admixlab_dashboard.commands.serve",
    "plot": "admixlab_dashboard.commands.plot",
    "report": "admixlab_dashboard.commands.report",
}


def main(argv: Sequence[str] | None = None) -> int:
    return cli.main(argv, COMMANDS)
