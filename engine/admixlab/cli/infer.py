"""Infer global and local ancestry from genotypes."""

import argparse

from admixlab.cli.options import add_settings
from admixlab.settings.infer import InferSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, InferSettings)


def run(args: argparse.Namespace) -> None:
    raise NotImplementedError
